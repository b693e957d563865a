"""Gives every chunk a model's output, running the model only on texts that have none anywhere."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rag_assets import progress
from rag_assets.indexing.build import Build
from rag_assets.indexing.fingerprints import Ids
from rag_assets.indexing.lookup import Lookup
from rag_assets.indexing.upstream import Upstream, current_chunks
from rag_assets.indexing.work import Work
from rag_assets.indexing.writer import Writer
from rag_runtime.errors import StoreReadError
from rag_runtime.store.manifest import ModelCard
from rag_runtime.store.schemas import indexed_text

Encode = Callable[[list[str]], list[pa.Array]]  # to the schema's columns after `id` and `text_id`

BATCH_TEXTS = 1024


def update_encodings(
    build: Build,
    writer: Writer,
    source: Upstream,
    stage: str,
    chunker: str,
    card: ModelCard,
    schema: pa.Schema,
    encode: Encode,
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
    for first in range(0, len(group_starts), BATCH_TEXTS):
        starts = group_starts[first : first + BATCH_TEXTS]
        stop = group_starts[first + BATCH_TEXTS] if first + BATCH_TEXTS < len(group_starts) else len(ids)
        known = _reused(donors, text_ids[starts], outputs)
        new = starts[~np.isin(text_ids[starts], known["text_id"].to_numpy())]
        if len(new):
            rows = texts.take(ids[new], ["context", "text"]).to_pylist()
            columns = [text_ids[new], *encode([indexed_text(**row) for row in rows])]
            known = pa.concat_tables([known, pa.table(columns, schema=outputs)])
            embedded += len(new)
        batch = slice(starts[0], stop)
        order = pc.index_in(text_ids[batch], known["text_id"].combine_chunks())
        table.append(known.take(order).add_column(0, "id", pa.array(ids[batch])))
        progress.report(task, int(stop), len(ids))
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
