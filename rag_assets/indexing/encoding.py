"""Gives every chunk a model's output, running the model only on texts that have none anywhere."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rag_assets import progress
from rag_assets.indexing.build import Build
from rag_assets.indexing.encoders import encode_batches
from rag_assets.indexing.fingerprints import Ids
from rag_assets.indexing.lookup import Lookup
from rag_assets.indexing.upstream import Upstream, current_chunks
from rag_assets.indexing.work import Work
from rag_assets.indexing.writer import Writer
from rag_runtime.errors import StoreReadError
from rag_runtime.store.manifest import ModelCard
from rag_runtime.store.schemas import indexed_text

BATCH_TEXTS = 1024


def update_encodings(
    build: Build,
    writer: Writer,
    source: Upstream,
    stage: str,
    chunker: str,
    card: ModelCard,
    schema: pa.Schema,
) -> Work:
    store, role, fingerprint = build.store, f"{stage}_{chunker}", source.expected.by_stage()[stage]
    chunks = current_chunks(writer, chunker, source)
    if not build.request.rebuild and (ref := writer.current(role, fingerprint)):
        return Work(ref)
    table = writer.edit(role, schema, lineage=card.fingerprint, fresh=build.request.rebuild)
    listed = store.read(chunks, ["id", "text_id"])
    wanted = listed["id"].to_numpy()
    is_missing = ~np.isin(wanted, table.ids())
    ids, text_ids = _grouped_by_text(wanted[is_missing], listed["text_id"].to_numpy()[is_missing])
    group_starts = np.flatnonzero(np.diff(text_ids, prepend=-1))

    donors = [Lookup(store, table.now(), "text_id")]
    served = build.served.contents.tables().get(role) if build.served and not build.request.rebuild else None
    if (
        served
        and served.lineage == card.fingerprint
        and (served.name, served.version) != (table.now().name, table.now().version)
    ):
        with suppress(StoreReadError):  # after a rollback, the served release may hold rows that are wanted again
            donors.append(Lookup(store, served, "text_id"))
    texts, outputs = Lookup(store, chunks), schema.remove(0)
    task, embedded = f"{'Embedding' if stage == 'dense' else 'SPLADE'} ({chunker})", 0
    progress.report(task, 0, len(ids))

    def append(known: pa.Table, rows: NDArray[np.intp]) -> None:
        order = pc.index_in(text_ids[rows], known["text_id"].combine_chunks())
        table.append(known.take(order).add_column(0, "id", pa.array(ids[rows])))

    is_new = np.ones(len(ids), bool)
    for first in range(0, len(ids), BATCH_TEXTS):
        rows = np.arange(first, min(first + BATCH_TEXTS, len(ids)))
        known = _reused(donors, np.unique(text_ids[rows]), outputs)
        is_new[rows] = ~np.isin(text_ids[rows], known["text_id"].to_numpy())
        append(known, rows[~is_new[rows]])
    new = group_starts[is_new[group_starts]]
    batches = [new[first : first + BATCH_TEXTS] for first in range(0, len(new), BATCH_TEXTS)]
    inputs = ([indexed_text(**row) for row in texts.take(ids[b], ["context", "text"]).to_pylist()] for b in batches)
    for batch, encoded in zip(batches, encode_batches(build, stage, card, inputs), strict=True):
        known = encoded.add_column(0, "text_id", pa.array(text_ids[batch])).cast(outputs)
        append(known, np.flatnonzero(np.isin(text_ids, text_ids[batch]) & is_new))
        embedded += len(batch)
        progress.report(task, embedded, len(new))
    table.keep_only(wanted)  # last, so that an interrupted run still finds the old rows
    return Work(table.finish(fingerprint), len(ids), embedded=embedded)


def _grouped_by_text(ids: Ids, text_ids: Ids) -> tuple[Ids, Ids]:
    """Puts chunks with equal texts side by side, and otherwise keeps their order."""
    _, first, group = np.unique(text_ids, return_index=True, return_inverse=True)
    order = np.argsort(first[group], kind="stable")
    return ids[order], text_ids[order]


def _reused(donors: list[Lookup], text_ids: Ids, outputs: pa.Schema) -> pa.Table:
    found = [outputs.empty_table()]
    for donor in donors:
        if (held := donor.holds(text_ids)).any():
            with suppress(StoreReadError):
                found.append(donor.take(text_ids[held], outputs.names).cast(outputs))
                text_ids = text_ids[~held]
    return pa.concat_tables(found)
