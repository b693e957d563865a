"""Gives every chunk a model's output, running the model only on texts that have none anywhere."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rag_assets import progress
from rag_assets.indexing.build import Build
from rag_assets.indexing.encoders import encode_batches
from rag_assets.indexing.table_edit import TableEdit
from rag_assets.indexing.upstream import Upstream, current_chunks
from rag_assets.indexing.work import Work
from rag_assets.indexing.writer import Writer
from rag_runtime.errors import StoreReadError
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.manifest import ModelCard, TableRef
from rag_runtime.store.runs import Ids
from rag_runtime.store.schemas import indexed_text

BATCH_TEXTS = 1024
PLANNED_AT_ONCE = 500_000
APPENDED_AT_ONCE = 8192
_KEYS = ["id", "source_id", "text_id"]


def update_encodings(
    build: Build, writer: Writer, source: Upstream, stage: str, chunker: str, card: ModelCard, schema: pa.Schema
) -> Work:
    role, fingerprint = f"{stage}_{chunker}", source.expected.by_stage()[stage]
    chunks_ref = current_chunks(writer, chunker, source)
    if not build.request.rebuild and (ref := writer.current(role, fingerprint)):
        return Work(ref)
    table = writer.edit(role, schema, lineage=card.fingerprint, fresh=build.request.rebuild)
    chunks, present = Lookup(build.store, chunks_ref), table.sound_ids()
    missing = chunks.runs.without(present)
    task, done, embedded = f"{'Embedding' if stage == 'dense' else 'SPLADE'} ({chunker})", 0, 0
    progress.report(task, 0, len(missing))
    for ids in missing.batches(PLANNED_AT_ONCE):
        wanted = chunks.take(ids, _KEYS)
        for donor in _donors(build, writer, role, table):
            wanted = _reuse(build, table, donor, wanted, schema.names[2:])
        done += len(ids) - len(wanted)
        batches = list(_batches(wanted))
        texts = (_texts(chunks, distinct) for _, distinct in batches)
        for (rows, distinct), outputs in zip(batches, encode_batches(build, stage, card, texts), strict=True):
            known = outputs.append_column("text_id", distinct["text_id"])
            for first in range(0, len(rows), APPENDED_AT_ONCE):  # a text may have any number of copies
                table.append(_joined(rows.slice(first, APPENDED_AT_ONCE), known).cast(schema))
            done, embedded = done + len(rows), embedded + len(distinct)
            progress.report(task, done, len(missing))
        progress.report(task, done, len(missing))
    table.delete(present.without(chunks.runs).ids())  # last, so that an interrupted run still finds the old rows
    return Work(table.finish(fingerprint), len(missing), embedded=embedded)


def _donors(build: Build, writer: Writer, role: str, table: TableEdit) -> list[TableRef]:
    """After a rollback, the served release may hold rows that are wanted again."""
    own = table.now()
    served = None if build.request.rebuild else writer.served_table(build.served, role)
    is_another = served and served.lineage == own.lineage and (served.name, served.version) != (own.name, own.version)
    return [own, served] if served and is_another else [own]


def _reuse(build: Build, table: TableEdit, donor: TableRef, wanted: pa.Table, columns: list[str]) -> pa.Table:
    """Appends the chunks whose texts the donor holds, as far as it is readable, and returns the others."""
    text_ids, is_left = wanted["text_id"].to_numpy(), np.ones(len(wanted), bool)
    if len(wanted) and donor.rows:
        with suppress(StoreReadError):
            known = Lookup(build.store, donor, "text_id", np.unique(text_ids))
            held = np.flatnonzero(known.runs.holds(text_ids))
            for first in range(0, len(held), APPENDED_AT_ONCE):
                rows = held[first : first + APPENDED_AT_ONCE]
                table.append(_joined(wanted.take(rows), known.take(np.unique(text_ids[rows]), columns)))
                is_left[rows] = False
    return wanted.filter(is_left)


def _batches(wanted: pa.Table) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Chunks in their order, and one of them for each text. All that share a text come in one batch."""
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
