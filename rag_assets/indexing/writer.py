"""Every write to a table goes through here, under the store's lock."""

import errno
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import pyarrow as pa

from rag_assets.indexing.fingerprints import Ids
from rag_assets.indexing.lock import exclusive, require_held, write_record
from rag_assets.indexing.state import STATE, WorkTable, read_state
from rag_runtime.errors import RagError
from rag_runtime.store.manifest import TableRef
from rag_runtime.store.reader import REPAIR, TABLES, Store, one_of, reading

DELETE_BATCH = 20_000
FRAGMENT_ROWS = 100_000
MOST_SMALL_FRAGMENTS = 24
MOST_DELETED_SHARE = 0.25


class Writer:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.state = read_state(store)

    def save(self) -> None:
        data = self.state.model_dump_json(indent=1).encode()
        if data != read_state(self.store).model_dump_json(indent=1).encode():
            write_record(self.store, STATE, data)

    def has_table(self, name: str) -> bool:
        return self.store.files.exists(f"{TABLES}/{name}.lance")

    def current(self, role: str, fingerprint: str | None = None) -> TableRef | None:
        """The role's table if its last update finished, and had that fingerprint."""
        ref = self.state.finished(role)
        return ref if ref and fingerprint in (None, ref.fingerprint) and self.has_table(ref.name) else None

    def edit(self, role: str, schema: pa.Schema, *, lineage: str = "", fresh: bool = False) -> "TableEdit":
        """A fresh table gets a new name, so that it owes nothing to a damaged one and readers keep theirs."""
        known = self.state.tables.get(role)
        if fresh or known is None or known.lineage != lineage or not self.has_table(known.name):
            known = WorkTable(name=self._new_table(role, schema), lineage=lineage)
            self.state.tables[role] = known
            self.save()
        return TableEdit(self, known, schema)

    def copy(self, role: str, source: TableRef, batch_rows: int) -> TableRef:
        """The live rows, in a new table that takes the role only once it is whole. A batch may split a document."""
        with reading(source.name):
            schema = self.store.database.open_table(source.name, version=source.version).schema
        work = WorkTable(name=self._new_table(role, schema), lineage=source.lineage)
        table = TableEdit(self, work, schema)
        for batch in self.store.batches(source, schema.names, batch_rows):
            table.append(batch)
        ref = table.finish(source.fingerprint)
        self.state.tables[role] = work
        self.save()
        return ref

    def _new_table(self, role: str, schema: pa.Schema) -> str:
        name = f"{role}_{uuid.uuid4().hex[:8]}"
        self.store.database.create_table(name, schema=schema)
        return name


class TableEdit:
    """Each append and delete is atomic, and stays if the run dies, so the next run does only the rest."""

    def __init__(self, writer: Writer, work: WorkTable, schema: pa.Schema) -> None:
        self._writer = writer
        self._work = work
        self._schema = schema
        with reading(work.name):
            self._table = writer.store.database.open_table(work.name)

    def now(self, fingerprint: str = "") -> TableRef:
        with reading(self._work.name):
            version, rows = self._table.version, self._table.count_rows()
        return TableRef(
            name=self._work.name, version=version, rows=rows, fingerprint=fingerprint, lineage=self._work.lineage
        )

    def ids(self, column: str = "id") -> Ids:
        ids: Ids = self._writer.store.read(self.now(), [column])[column].to_numpy()
        return ids

    def append(self, rows: pa.Table | pa.RecordBatch | list[dict[str, Any]]) -> None:
        if len(rows):
            self._begin()
            self._table.add(pa.Table.from_pylist(rows, self._schema) if isinstance(rows, list) else rows)

    def delete(self, ids: Sequence[int] | Ids, column: str = "id") -> None:
        for first in range(0, len(ids), DELETE_BATCH):
            self._begin()
            self._table.delete(one_of(column, ids[first : first + DELETE_BATCH]))

    def keep_only(self, ids: Sequence[int] | Ids, column: str = "id") -> None:
        self.delete(np.setdiff1d(self.ids(column), np.asarray(ids, np.int64)), column)

    def finish(self, fingerprint: str) -> TableRef:
        stats = self._table.stats()
        spare_fragments = stats["fragment_stats"]["num_fragments"] - 2 * stats["num_rows"] // FRAGMENT_ROWS
        if spare_fragments > MOST_SMALL_FRAGMENTS or stats["num_deleted_rows"] > MOST_DELETED_SHARE * stats["num_rows"]:
            self._begin()
            self._table.optimize(compaction_options={"target_rows_per_fragment": FRAGMENT_ROWS, "batch_size": 256})
        ref = self.now(fingerprint)
        if ref != self._work.finished:
            self._work.finished, self._work.checked_with = ref, ""
            self._writer.save()
        return ref

    def _begin(self) -> None:
        require_held(self._writer.store)
        if self._work.finished:
            self._work.finished, self._work.checked_with = None, ""
            self._writer.save()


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
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error)
        cause = "its disk is full" if full else str(error)[:300]
        remedy = (
            "Free some space and run again." if full else f"Check its disk and permissions. If they are sound: {REPAIR}"
        )
        raise RagError(f"Cannot write to the store {store}: {cause}. The last release is unharmed. {remedy}") from error
