"""Makes every write to a store's tables, under its lock."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

import pyarrow as pa

from rag_assets.writing.checksums import Checksums
from rag_assets.writing.damage import find_damage, release_parts
from rag_assets.writing.full_disk import is_full_disk, unless_full
from rag_assets.writing.locks.holding import exclusive, require_held, write_record
from rag_assets.writing.own_files import table_folder
from rag_assets.writing.recovery import recovered_state, restore_pointer
from rag_assets.writing.state import STATE, WorkTable, read_state
from rag_assets.writing.table_edit import TableEdit
from rag_runtime.errors import RagError, StoreReadError
from rag_runtime.store.manifest import Release, TableRef
from rag_runtime.store.reader import REPAIR, Store, reading


class Writer:
    def __init__(self, store: Store) -> None:
        self.store = store
        restore_pointer(store)
        self.state = recovered_state(store)
        self.checksums = Checksums(store)
        self.damaged = find_damage(store, self.checksums, self.state)  # why, for each part that may not be built on
        with unless_full():
            self.checksums.save()

    @cached_property
    def served(self) -> Release | None:
        """Gives the release that was served when this writer began, unless its manifest is damaged."""
        with suppress(StoreReadError):
            return self.store.served()
        return None

    def save(self) -> None:
        data = self.state.model_dump_json(indent=1).encode()
        if data != read_state(self.store).model_dump_json(indent=1).encode():
            write_record(self.store, STATE, data)

    def has_table(self, name: str) -> bool:
        """Returns whether the table is there, and undamaged."""
        return table_folder(name) not in self.damaged and self.store.files.exists(table_folder(name))

    def is_sound(self, release: Release) -> bool:
        return self.damaged.keys().isdisjoint(release_parts(release))

    def served_table(self, role: str) -> TableRef | None:
        """Returns the served table for that role, if its rows may be reused."""
        ref = self.served.contents.tables().get(role) if self.served else None
        return ref if ref and self.has_table(ref.name) else None

    def record_checksums(self) -> None:
        require_held(self.store)
        self.checksums.record(self.damaged)

    def current(self, role: str, fingerprint: str | None = None) -> TableRef | None:
        """Returns the role's table if its last update finished, and had that fingerprint."""
        ref = self.state.finished(role)
        return ref if ref and fingerprint in (None, ref.fingerprint) and self.has_table(ref.name) else None

    def edit(self, role: str, schema: pa.Schema, *, lineage: str = "", fresh: bool = False) -> TableEdit:
        """Opens the role's table. A fresh one gets a new name, so readers keep theirs and no damage carries over."""
        known = self.state.tables.get(role)
        if fresh or known is None or known.lineage != lineage or not self.has_table(known.name):
            known = WorkTable(name=self._new_table(role, schema), lineage=lineage)
            self.state.tables[role] = known
            self.save()
        return TableEdit(self.store, known, self.save)

    def reopen(self, role: str) -> TableEdit:
        return TableEdit(self.store, self.state.tables[role], self.save)

    def copy(self, role: str, source: TableRef, batch_rows: int) -> TableRef:
        """Copies the live rows to a new table, which takes the role only once it is whole."""
        with reading(source.name):
            schema = self.store.database.open_table(source.name, version=source.version).schema
        work = WorkTable(name=self._new_table(role, schema), lineage=source.lineage)
        table = TableEdit(self.store, work, self.save)
        for batch in self.store.batches(source, schema.names, batch_rows):
            table.append(batch)
        ref = table.finish(source.fingerprint)
        self.state.tables[role] = work
        self.save()
        return ref

    def _new_table(self, role: str, schema: pa.Schema) -> str:
        require_held(self.store)
        name = f"{role}_{uuid.uuid4().hex[:8]}"
        self.store.database.create_table(name, schema=schema)
        return name


@contextmanager
def writing(store: Store, lock_timeout: float, held: Writer | None = None) -> Iterator[Writer]:
    """Gives the store's one writer, and puts its faults into words. A caller that has the writer already passes it."""
    try:
        with exclusive(store, lock_timeout):
            yield held or Writer(store)
    except (OSError, RuntimeError, ValueError) as error:
        # LanceDB reports the system's errors as text, in a RuntimeError or a ValueError.
        if not isinstance(error, OSError) and "lance" not in str(error).lower():
            raise
        full = is_full_disk(error)
        cause = "its disk is full" if full else str(error)[:300]
        remedy = (
            "Free some space, as `rag prune` does, and run again."
            if full
            else f"Check its disk and permissions. If they are sound: {REPAIR}"
        )
        raise RagError(f"Cannot write to the store {store}: {cause}. The last release is unharmed. {remedy}") from error
