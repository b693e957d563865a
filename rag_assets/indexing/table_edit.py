"""One update of one table."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from rag_assets.indexing.lock import require_held
from rag_assets.indexing.state import WorkTable
from rag_runtime.errors import RagError
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.manifest import SearchIndex, TableRef
from rag_runtime.store.reader import Store, one_of, reading
from rag_runtime.store.runs import Ids, Runs

DELETE_BATCH = 20_000
FRAGMENT_ROWS = 100_000
MOST_SMALL_FRAGMENTS = 24
MOST_DELETED_SHARE = 0.25
COMPACTED_EVERY = 2000  # appends, since each one writes out the whole list of fragments


class TableEdit:
    """Each append and delete is atomic, and stays if the run dies, so the next run does only the rest."""

    def __init__(self, store: Store, work: WorkTable, save: Callable[[], None]) -> None:
        self._store = store
        self._work = work
        self._save = save
        self._appends = 0
        with reading(work.name):
            self._table = store.database.open_table(work.name)
            self.schema: pa.Schema = self._table.schema
            if work.finished is None or work.finished.version != self._table.version:
                work.checked_below = 0  # nobody knows what was done to it

    def now(self, fingerprint: str = "") -> TableRef:
        work = self._work
        with reading(work.name):
            version, rows = self._table.version, self._table.count_rows()
        return TableRef(
            name=work.name, version=version, rows=rows, fingerprint=fingerprint, lineage=work.lineage, index=work.index
        )

    def ids(self, column: str = "id") -> Ids:
        """Ascending, and each once."""
        return self._store.distinct(self.now(), column)

    def sound_ids(self) -> Runs:
        """First deletes the rows that a writer which had lost its lease doubled, so that they are made again."""
        rows = Lookup(self._store, self.now())
        self.delete(rows.doubled.ids())
        return rows.runs.without(rows.doubled)

    def append(self, rows: pa.Table | pa.RecordBatch | list[dict[str, Any]]) -> None:
        if len(rows):
            self._commit(self._table.add, pa.Table.from_pylist(rows, self.schema) if isinstance(rows, list) else rows)
            self._work.changes += len(rows)
            self._appends += 1
            if self._appends % COMPACTED_EVERY == 0:
                self._save()
                self._optimize()

    def delete(self, ids: Sequence[int] | Ids, column: str = "id") -> None:
        for first in range(0, len(ids), DELETE_BATCH):
            self._commit(self._table.delete, one_of(column, ids[first : first + DELETE_BATCH]))
        self._work.changes += len(ids)

    def keep_only(self, ids: Sequence[int] | Ids, column: str = "id") -> None:
        self.delete(np.setdiff1d(self.ids(column), np.asarray(ids, np.int64)), column)

    def train_index(self, column: str, config: Any) -> None:
        self._work.index, self._work.changes = None, 0
        self._begin()
        self._table.create_index(column, config=config, replace=True)

    def refresh_index(self) -> None:
        """Takes the rows that have come since into the index, as it was trained."""
        self._optimize()

    def drop_index(self) -> None:
        self._work.index = None
        self._begin()
        for index in self._table.list_indices():
            self._table.drop_index(index.name)

    def finish(self, fingerprint: str, index: SearchIndex | None = None) -> TableRef:
        """`index` describes one that has just been trained or refreshed."""
        work, stats = self._work, self._table.stats()
        if index:
            work.index = index.model_copy(update={"changes": work.changes})
        elif work.index:  # a run that died has not counted its rows
            work.changes = max(work.changes, work.index.changes + unindexed_rows(self._table))
        spare_fragments = stats["fragment_stats"]["num_fragments"] - 2 * stats["num_rows"] // FRAGMENT_ROWS
        if spare_fragments > MOST_SMALL_FRAGMENTS or stats["num_deleted_rows"] > MOST_DELETED_SHARE * stats["num_rows"]:
            self._optimize()
        ref = self.now(fingerprint)
        if ref != work.finished:
            work.finished, work.checked_with = ref, ""
            self._save()
        return ref

    def _optimize(self) -> None:
        self._begin()
        self._table.optimize(compaction_options={"target_rows_per_fragment": FRAGMENT_ROWS, "batch_size": 256})

    def _commit(self, change: Callable[[Any], Any], argument: Any) -> None:
        self._begin()
        before = self._table.version
        if change(argument).version > before + 1:  # LanceDB merges two writers' commits without a word
            raise RagError(
                f"Another writer changed the table {self._work.name} during this run. Nothing was published. Run again."
            )

    def _begin(self) -> None:
        require_held(self._store)
        if self._work.finished:
            self._work.finished, self._work.checked_with = None, ""
            self._save()


def unindexed_rows(table: Any) -> int:
    return sum(table.index_stats(index.name).num_unindexed_rows for index in table.list_indices())
