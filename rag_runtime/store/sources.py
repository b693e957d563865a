"""Which document each chunk belongs to. A chunk's id is its document's `source_id` plus its place in the document."""

import numpy as np
import pyarrow as pa

from rag_runtime.store.id_ranges import Ids
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.reader import reading


def limits(sources: Ids) -> Ids:
    """For every document's source, ascending, the id that its chunks stay below: the next document's."""
    return np.append(sources, np.iinfo(np.int64).max)[1:]


def chunk_counts(chunks: Lookup) -> pa.Table:
    """Each `document`, with its `source_id` and its number of `chunks`, in order of `source_id`."""
    with reading(chunks.name):
        rows = chunks.table.search().where("id = source_id").select(["document", "source_id"]).to_arrow()
    rows = rows.sort_by("source_id")
    sources = rows["source_id"].to_numpy()
    counts = chunks.ranges.count_below(limits(sources)) - chunks.ranges.count_below(sources)
    return rows.append_column("chunks", pa.array(counts))
