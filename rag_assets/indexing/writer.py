"""Every write to a table goes through here, under the store's lock."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import pyarrow as pa

from rag_assets.indexing.checksums import Checksums
from rag_assets.indexing.damage import find_damage, release_parts
from rag_assets.indexing.full_disk import is_full_disk, unless_full
from rag_assets.indexing.lock import exclusive, require_held, write_record
from rag_assets.indexing.own_files import table_folder
from rag_assets.indexing.recovery import recovered_state, restore_pointer
from rag_assets.indexing.state import STATE, WorkTable, read_state
from rag_assets.indexing.table_edit import TableEdit
from rag_runtime.errors import RagError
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

    def save(self) -> None:
        data = self.state.model_dump_json(indent=1).encode()
        if data != read_state(self.store).model_dump_json(indent=1).encode():
            write_record(self.store, STATE, data)

    def has_table(self, name: str) -> bool:
        """Returns whether the table is there, and undamaged."""
        return table_folder(name) not in self.damaged and self.store.files.exists(table_folder(name))

    def is_sound(self, release: Release) -> bool:
        return self.damaged.keys().isdisjoint(release_parts(release))

    def served_table(self, served: Release | None, role: str) -> TableRef | None:
        """Returns the release's table for that role, if its rows may be reused."""
        ref = served.contents.tables().get(role) if served else None
        return ref if ref and self.has_table(ref.name) else None

    def record_checksums(self) -> None:
        require_held(self.store)
        self.checksums.record(self.damaged)

    def current(self, role: str, fingerprint: str | None = None) -> TableRef | None:
        """The role's table if its last update finished, and had that fingerprint."""
        ref = self.state.finished(role)
        return ref if ref and fingerprint in (None, ref.fingerprint) and self.has_table(ref.name) else None

    def edit(self, role: str, schema: pa.Schema, *, lineage: str = "", fresh: bool = False) -> TableEdit:
        """A fresh table gets a new name, so that it owes nothing to a damaged one and readers keep theirs."""
        known = self.state.tables.get(role)
        if fresh or known is None or known.lineage != lineage or not self.has_table(known.name):
            known = WorkTable(name=self._new_table(role, schema), lineage=lineage)
            self.state.tables[role] = known
            self.save()
        return TableEdit(self.store, known, self.save)

    def reopen(self, role: str) -> TableEdit:
        return TableEdit(self.store, self.state.tables[role], self.save)

    def copy(self, role: str, source: TableRef, batch_rows: int) -> TableRef:
        """The live rows, in a new table that takes the role only once it is whole. A batch may split a document."""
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


_open_writer: ContextVar[Writer | None] = ContextVar("open_writer", default=None)


@contextmanager
def writing(store: Store, lock_timeout: float) -> Iterator[Writer]:
    """A nested use gets the outer one's writer, so that neither saves over the other's notes."""
    outer = _open_writer.get()
    try:
        with exclusive(store, lock_timeout):
            writer = outer if outer and str(outer.store) == str(store) else Writer(store)
            token = _open_writer.set(writer)
            try:
                yield writer
            finally:
                _open_writer.reset(token)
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
