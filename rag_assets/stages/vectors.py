"""The `dense_index` stage, and SPLADE's part of `sparse_index`: gives every chunk a model's vector."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rag_assets import progress
from rag_assets.settings import BuildSettings
from rag_assets.stages.search_indexes import index_vectors
from rag_assets.stages.upstream import Upstream, Work, current_chunks, upstream
from rag_assets.workers.contract import Workers
from rag_assets.writing.table_edit import TableEdit
from rag_assets.writing.writer import Writer
from rag_runtime.errors import StoreReadError
from rag_runtime.store.id_ranges import Ids
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.manifest import TableRef
from rag_runtime.store.reader import Store
from rag_runtime.store.schemas import SPLADE, dense_schema, indexed_text

BATCH_TEXTS = 1024
PLANNED_AT_ONCE = 500_000
APPENDED_AT_ONCE = 8192
_KEYS = ["id", "source_id", "text_id"]


def update_dense(writer: Writer, settings: BuildSettings, workers: Workers, chunker: str, rebuild: bool) -> Work:
    """Gives each chunk its unit vector. A large store also gets an ANN index over them."""
    source = upstream(writer, settings, chunker)
    work = update_vectors(writer, workers, source, "dense", chunker, rebuild)
    return replace(work, table=index_vectors(writer, chunker, is_large=source.is_large))


def update_vectors(writer: Writer, workers: Workers, source: Upstream, stage: str, chunker: str, rebuild: bool) -> Work:
    """Brings the "dense" or the "splade" table up to date, and runs its model only on texts that are new."""
    card = source.splade if stage == "splade" and source.splade else source.embedder
    schema = dense_schema(card.dimension) if stage == "dense" else SPLADE
    role, fingerprint = f"{stage}_{chunker}", source.expected.by_stage()[stage]
    chunks_ref = current_chunks(writer, chunker, source)
    if not rebuild and (ref := writer.current(role, fingerprint)):
        return Work(ref)
    table = writer.edit(role, schema, lineage=card.fingerprint, fresh=rebuild)
    chunks, present = Lookup(writer.store, chunks_ref), table.present_ids()
    missing = chunks.ranges.without(present)
    task, done, embedded = f"{'Embedding' if stage == 'dense' else 'SPLADE'} ({chunker})", 0, 0
    progress.report(task, 0, len(missing))
    for ids in missing.batches(PLANNED_AT_ONCE):
        wanted = chunks.take(ids, _KEYS)
        for reusable in _reusable_tables(writer, role, table, rebuild):
            wanted = _reuse(writer.store, table, reusable, wanted, schema.names[2:])
        done += len(ids) - len(wanted)
        batches = list(_batches(wanted))
        texts = (_texts(chunks, distinct) for _, distinct in batches)
        for (rows, distinct), outputs in zip(batches, workers.encode(stage, card, texts), strict=True):
            known = outputs.append_column("text_id", distinct["text_id"])
            for first in range(0, len(rows), APPENDED_AT_ONCE):  # a text may have any number of copies
                table.append(_joined(rows.slice(first, APPENDED_AT_ONCE), known).cast(schema))
            done, embedded = done + len(rows), embedded + len(distinct)
            progress.report(task, done, len(missing))
        progress.report(task, done, len(missing))
    table.delete(present.without(chunks.ranges).ids())  # last, so that an interrupted run still finds the old rows
    return Work(table.finish(fingerprint), len(missing), embedded=embedded)


def _reusable_tables(writer: Writer, role: str, table: TableEdit, rebuild: bool) -> list[TableRef]:
    """Returns the tables whose vectors can be reused. After a rollback, the served one may have some."""
    own = table.now()
    served = None if rebuild else writer.served_table(role)
    is_another = served and served.lineage == own.lineage and (served.name, served.version) != (own.name, own.version)
    return [own, served] if served and is_another else [own]


def _reuse(store: Store, table: TableEdit, reusable: TableRef, wanted: pa.Table, columns: list[str]) -> pa.Table:
    """Appends the chunks whose texts that table holds, as far as it is readable, and returns the others."""
    text_ids, is_left = wanted["text_id"].to_numpy(), np.ones(len(wanted), bool)
    if len(wanted) and reusable.rows:
        with suppress(StoreReadError):
            known = Lookup(store, reusable, "text_id", np.unique(text_ids))
            held = np.flatnonzero(known.ranges.holds(text_ids))
            for first in range(0, len(held), APPENDED_AT_ONCE):
                rows = held[first : first + APPENDED_AT_ONCE]
                table.append(_joined(wanted.take(rows), known.take(np.unique(text_ids[rows]), columns)))
                is_left[rows] = False
    return wanted.filter(is_left)


def _batches(wanted: pa.Table) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Yields chunks in their order, and one of them for each text. All that share a text come in one batch."""
    _, firsts, group = np.unique(wanted["text_id"].to_numpy(), return_index=True, return_inverse=True)
    distinct: Ids = np.sort(firsts)
    batch = np.searchsorted(distinct, firsts[group]) // BATCH_TEXTS
    order = np.argsort(batch, kind="stable")
    for number, rows in enumerate(np.split(order, np.flatnonzero(np.diff(batch[order])) + 1) if len(order) else []):
        yield wanted.take(rows), wanted.take(distinct[number * BATCH_TEXTS : (number + 1) * BATCH_TEXTS])


def _texts(chunks: Lookup, rows: pa.Table) -> list[str]:
    return [indexed_text(**row) for row in chunks.take(rows["id"].to_numpy(), ["context", "text"]).to_pylist()]


def _joined(rows: pa.Table, outputs: pa.Table) -> pa.Table:
    outputs = outputs.take(pc.index_in(rows["text_id"], outputs["text_id"].combine_chunks())).drop_columns("text_id")
    return pa.table([*rows.columns, *outputs.columns], [*rows.column_names, *outputs.column_names])
