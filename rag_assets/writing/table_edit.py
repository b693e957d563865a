"""Makes one update of one table."""

import warnings
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from rag_assets.writing.locks.holding import confirm_held, require_held
from rag_assets.writing.state import WorkTable
from rag_runtime.errors import RagError
from rag_runtime.store.id_ranges import IdRanges, Ids
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.manifest import SearchIndex, TableRef
from rag_runtime.store.reader import Store, one_of, reading

DELETE_BATCH = 20_000
FRAGMENT_ROWS = 100_000
MOST_SMALL_FRAGMENTS = 24
MOST_DELETED_SHARE = 0.25
COMPACTED_EVERY = 2000  # appends, since each one writes out the whole list of fragments
_COMPACTION = {"target_rows_per_fragment": FRAGMENT_ROWS, "batch_size": 256}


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
                self._undo_foreign_commits()

    def now(self, fingerprint: str = "") -> TableRef:
        work = self._work
        with reading(work.name):
            version, rows = self._table.version, self._table.count_rows()
        return TableRef(
            name=work.name, version=version, rows=rows, fingerprint=fingerprint, lineage=work.lineage, index=work.index
        )

    def ids(self, column: str = "id") -> Ids:
        """Returns a column's distinct values, in ascending order."""
        return self._store.distinct(self.now(), column)

    def present_ids(self) -> IdRanges:
        """Returns the rows' ids. It first deletes any rows that a stale writer doubled, so that they are made again."""
        rows = Lookup(self._store, self.now())
        self.delete(rows.doubled.ids())
        return rows.ranges.without(rows.doubled)

    def append(self, rows: pa.Table | pa.RecordBatch | list[dict[str, Any]]) -> None:
        if len(rows):
            self._commit(self._table.add, pa.Table.from_pylist(rows, self.schema) if isinstance(rows, list) else rows)
            self._work.changes += len(rows)
            self._appends += 1
            if self._appends % COMPACTED_EVERY == 0:
                self._save()
                self._compact()

    def delete(self, ids: Sequence[int] | Ids, column: str = "id") -> None:
        for first in range(0, len(ids), DELETE_BATCH):
            self._commit(self._table.delete, one_of(column, ids[first : first + DELETE_BATCH]))
        self._work.changes += len(ids)

    def keep_only(self, ids: Sequence[int] | Ids, column: str = "id") -> None:
        self.delete(np.setdiff1d(self.ids(column), np.asarray(ids, np.int64)), column)

    def train_index(self, column: str, config: Any) -> None:
        self.drop_index()
        drop_untagged_versions(self._store, self._table, _COMPACTION)
        self._work.changes = 0
        self._table.create_index(column, config=config)

    def refresh_index(self) -> None:
        """Takes in the rows that came after training. Also drops the old versions that clean-up has had to leave."""
        self._begin()
        drop_untagged_versions(self._store, self._table, _COMPACTION)

    def drop_index(self) -> None:
        self._begin()
        self._work.index = None
        self._save()
        for index in self._table.list_indices():
            self._table.drop_index(index.name)

    @property
    def is_untidy(self) -> bool:
        stats = self._table.stats()
        spare_fragments = stats["fragment_stats"]["num_fragments"] - 2 * stats["num_rows"] // FRAGMENT_ROWS
        return bool(
            spare_fragments > MOST_SMALL_FRAGMENTS or stats["num_deleted_rows"] > MOST_DELETED_SHARE * stats["num_rows"]
        )

    def finish(self, fingerprint: str, index: SearchIndex | None = None) -> TableRef:
        """`index` describes one that has just been trained or refreshed, which also compacts its table."""
        work = self._work
        if index:
            work.index = index.model_copy(update={"changes": work.changes})
        elif work.index:  # a run that died has not counted its rows
            work.changes = max(work.changes, work.index.changes + unindexed_rows(self._table))
        elif self.is_untidy:
            self._compact()
        ref = self.now(fingerprint)
        if ref != work.finished:
            work.finished, work.checked_with = ref, ""
            self._save()
        return ref

    def _undo_foreign_commits(self) -> None:
        """Goes back to the finished version. An update notes its start first, so later ones are not this product's."""
        finished = self._work.finished
        if finished and any(one["version"] == finished.version for one in self._table.list_versions()):
            require_held(self._store)
            self._table.restore(finished.version)
            self._work.finished = finished.model_copy(update={"version": self._table.version})
            self._save()

    def _compact(self) -> None:
        self._begin()
        self._table.optimize(compaction_options=_COMPACTION)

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


def drop_untagged_versions(store: Store, table: Any, compaction: dict[str, Any]) -> None:
    """LanceDB does this only together with compacting the table and rewriting its indexes."""
    confirm_held(store)
    # A writer that is paused here until its lease has gone must not take its successor's new files for litter.
    is_alone = store.folder is not None
    with warnings.catch_warnings():
        # It warns of other writers and of readers on untagged versions. The lock and the tags rule both out.
        warnings.simplefilter("ignore", UserWarning)
        table.optimize(cleanup_older_than=timedelta(0), delete_unverified=is_alone, compaction_options=compaction)
