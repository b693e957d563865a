"""Fetches rows by id, at a cost that follows the rows fetched and not the table's size."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rag_assets.indexing.fingerprints import Ids
from rag_runtime.errors import StoreReadError
from rag_runtime.store.manifest import TableRef
from rag_runtime.store.reader import REPAIR, Store, reading


class Lookup:
    def __init__(self, store: Store, ref: TableRef, column: str = "id") -> None:
        self._name = ref.name
        self._column = column
        with reading(ref.name):
            self._table = store.database.open_table(ref.name, version=ref.version)
            rows = self._table.search().select([column]).with_row_id(True).to_arrow()
        self._ids, first = np.unique(rows[column].to_numpy(), return_index=True)
        self._addresses = rows["_rowid"].to_numpy()[first]

    def holds(self, ids: Sequence[int] | Ids) -> NDArray[np.bool_]:
        ids = np.asarray(ids, np.int64)
        return np.searchsorted(self._ids, ids, "right") > np.searchsorted(self._ids, ids, "left")

    def take(self, ids: Sequence[int] | Ids, columns: Sequence[str]) -> pa.Table:
        """One row for each of the ids, in their order."""
        if not self.holds(ids).all():
            raise StoreReadError(f"The table {self._name} lacks rows that another table names. {REPAIR}")
        addresses = np.unique(self._addresses[np.searchsorted(self._ids, ids)])
        with reading(self._name):
            rows = self._table.take_row_ids(addresses.tolist()).select(list({self._column, *columns})).to_arrow()
        order = pc.index_in(pa.array(ids, pa.int64()), rows[self._column].combine_chunks())
        return rows.take(order).select(columns)
