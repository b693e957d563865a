"""The `dense_index` stage: a vector for every chunk, embedding only the texts that have none anywhere."""

from contextlib import suppress
from functools import cache

import numpy as np
import pyarrow as pa

from rag_assets import progress
from rag_assets.indexing.build import Build
from rag_assets.indexing.fingerprints import Ids
from rag_assets.indexing.lookup import Lookup
from rag_assets.indexing.upstream import current_chunks, upstream
from rag_assets.indexing.work import Work
from rag_assets.indexing.writer import Writer
from rag_runtime.errors import StoreReadError
from rag_runtime.inference.embedder import Embedder
from rag_runtime.inference.session import Floats
from rag_runtime.store.schemas import dense_schema, indexed_text

BATCH_TEXTS = 1024


def update_dense(build: Build, writer: Writer, chunker: str) -> Work:
    source, role, store = upstream(build, writer, chunker), f"dense_{chunker}", build.store
    chunks, card = current_chunks(writer, chunker, source), source.embedder
    if not build.request.rebuild and (ref := writer.current(role, source.expected.dense)):
        return Work(ref)
    schema = dense_schema(card.dimension)
    table = writer.edit(role, schema, lineage=card.fingerprint, fresh=build.request.rebuild)
    listed = store.read(chunks, ["id", "text_id"])
    wanted = listed["id"].to_numpy()
    is_missing = ~np.isin(wanted, table.ids())
    ids, text_ids = _grouped_by_text(wanted[is_missing], listed["text_id"].to_numpy()[is_missing])
    group_starts = np.flatnonzero(np.diff(text_ids, prepend=-1))

    donors = [Lookup(store, table.now(), "text_id")]
    served = build.served.contents if build.served and not build.request.rebuild else None
    if served and served.embedder.fingerprint == card.fingerprint and chunker in served.chunkers:
        with suppress(StoreReadError):  # after a rollback, the served release may hold vectors that are wanted again
            donors.append(Lookup(store, served.chunkers[chunker].dense, "text_id"))
    texts = Lookup(store, chunks)
    embedder = cache(lambda: Embedder(card, store.model_file))
    embedded = 0
    progress.report(f"Embedding ({chunker})", 0, len(ids))
    for first in range(0, len(group_starts), BATCH_TEXTS):
        starts = group_starts[first : first + BATCH_TEXTS]
        stop = group_starts[first + BATCH_TEXTS] if first + BATCH_TEXTS < len(group_starts) else len(ids)
        vectors = _reused(donors, text_ids[starts], card.dimension)
        new = np.flatnonzero(np.isnan(vectors[:, 0]))
        if len(new):
            rows = texts.take(ids[starts[new]], ["context", "text"]).to_pylist()
            vectors[new] = embedder().documents([indexed_text(**row) for row in rows])
            embedded += len(new)
        flat = np.repeat(vectors, np.diff(starts, append=stop), axis=0).ravel()
        batch = slice(starts[0], stop)
        columns = [ids[batch], text_ids[batch], pa.FixedSizeListArray.from_arrays(flat, card.dimension)]
        table.append(pa.table(columns, schema=schema))
        progress.report(f"Embedding ({chunker})", int(stop), len(ids))
    table.keep_only(wanted)  # last, so that an interrupted run still finds the old vectors
    return Work(table.finish(source.expected.dense), len(ids), embedded=embedded)


def _grouped_by_text(ids: Ids, text_ids: Ids) -> tuple[Ids, Ids]:
    """Puts chunks with equal texts side by side, and otherwise keeps their order."""
    _, first, group = np.unique(text_ids, return_index=True, return_inverse=True)
    order = np.argsort(first[group], kind="stable")
    return ids[order], text_ids[order]


def _reused(donors: list[Lookup], text_ids: Ids, dimension: int) -> Floats:
    """NaN where no donor has a readable vector."""
    vectors = np.full((len(text_ids), dimension), np.nan, np.float32)
    for donor in donors:
        held = np.flatnonzero(np.isnan(vectors[:, 0]) & donor.holds(text_ids))
        if len(held):
            with suppress(StoreReadError):
                column = donor.take(text_ids[held], ["vector"])["vector"].combine_chunks()
                vectors[held] = column.flatten().to_numpy().reshape(-1, dimension)
    return vectors
