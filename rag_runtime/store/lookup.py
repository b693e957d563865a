"""Fetches rows by id, at a cost that follows the rows fetched and not the table's size."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rag_runtime.errors import StoreReadError
from rag_runtime.store.id_ranges import IdRanges, Ids, without_overlap
from rag_runtime.store.manifest import TableRef
from rag_runtime.store.reader import REPAIR, Store, reading

SCANNED_AT_ONCE = 131_072


class Lookup:
    """Reads one column once, and keeps only where its ranges lie. An address is this version's row id."""

    def __init__(self, store: Store, ref: TableRef, column: str = "id", among: Ids | None = None) -> None:
        """`among`, ascending and not empty, limits it to those values: for a column whose values form no ranges."""
        self.name = ref.name
        with reading(ref.name):
            self.table = store.database.open_table(ref.name, version=ref.version)
            found = np.concatenate([np.empty((3, 0), np.int64), *self._scan(column, among)], axis=1)
        firsts, stops, addresses = found[:, np.argsort(found[0], kind="stable")]
        starts = without_overlap(firsts, stops)
        kept = starts < stops
        self.ranges = IdRanges(starts[kept], stops[kept])
        self.doubled = IdRanges.covering(firsts, np.minimum(starts, stops))
        self.end_address = int((addresses + stops - firsts).max(initial=0))
        self._addresses = (addresses + starts - firsts)[kept]

    def take(self, ids: Sequence[int] | Ids, columns: Sequence[str]) -> pa.Table:
        """Returns one row for each of the ids, in their order."""
        wanted = np.asarray(ids, np.int64)
        if not self.ranges.holds(wanted).all():
            raise StoreReadError(f"The table {self.name} lacks rows that another table names. {REPAIR}")
        run = np.searchsorted(self.ranges.firsts, wanted, "right") - 1
        addresses, order = np.unique(self._addresses[run] + (wanted - self.ranges.firsts[run]), return_inverse=True)
        with reading(self.name):
            if not len(wanted):
                return self.table.schema.empty_table().select(columns)
            return self.table.take_row_ids(addresses.tolist()).select(list(columns)).to_arrow().take(order)

    def vectors(self, ids: Ids) -> NDArray[np.float32]:
        column = self.take(ids, ["vector"])["vector"].combine_chunks()
        values: NDArray[np.float32] = column.values.to_numpy(zero_copy_only=False)
        return values.reshape(len(ids), column.type.list_size)

    def ids_at(self, addresses: pa.ChunkedArray) -> Ids:
        """Returns the ids of the rows that a search of `table` found."""
        wanted = addresses.to_numpy().astype(np.int64)
        run = self._by_address[np.searchsorted(self._addresses, wanted, "right", self._by_address) - 1]
        ids: Ids = self.ranges.firsts[run] + (wanted - self._addresses[run])
        return ids

    def written_from(self, address: int) -> IdRanges:
        """New rows get higher addresses than all before them, and so do rows that are rewritten."""
        recent = self._addresses >= address
        return IdRanges(self.ranges.firsts[recent], self.ranges.stops[recent])

    @cached_property
    def _by_address(self) -> Ids:
        return np.argsort(self._addresses)

    def _scan(self, column: str, among: Ids | None) -> Iterator[Ids]:
        for batch in self.table.search().select([column]).with_row_id(True).to_batches(SCANNED_AT_ONCE):
            ids, addresses = batch[column].to_numpy(), batch["_rowid"].to_numpy().astype(np.int64)
            if among is not None:
                wanted = among.take(np.searchsorted(among, ids), mode="clip") == ids
                ids, addresses = ids[wanted], addresses[wanted]
            if len(ids):
                breaks = np.flatnonzero((np.diff(ids) != 1) | (np.diff(addresses) != 1))
                firsts, lasts = np.append(0, breaks + 1), np.append(breaks, len(ids) - 1)
                yield np.array([ids[firsts], ids[lasts] + 1, addresses[firsts]])
