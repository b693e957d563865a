"""The indexing assets. Each calls one stage, which does only the work that is missing."""

from collections.abc import Callable
from typing import Any

import dagster as dg

from rag_assets.defs import metadata
from rag_assets.defs.resources import Indexing, reported_to
from rag_assets.evaluation.gate import objection
from rag_assets.indexing.build import Build, plan
from rag_assets.indexing.checks import CHECKS, RECALL, STAGE_ASSETS, described, failure_message, faults
from rag_assets.indexing.chunks import update_chunks
from rag_assets.indexing.dense import update_dense
from rag_assets.indexing.documents import update_documents
from rag_assets.indexing.models import fetch_models, update_models
from rag_assets.indexing.release import update_release
from rag_assets.indexing.sparse import update_sparse
from rag_assets.indexing.splade import update_splade
from rag_assets.indexing.work import Work
from rag_assets.indexing.writer import Writer
from rag_runtime.strategies import CHUNKERS

GATE = "not_reliably_worse"
_GATE_SPEC = dg.AssetCheckSpec(
    GATE, asset="release", blocking=True, description="New settings or models do not lose on the store's question set."
)

by_chunker = dg.StaticPartitionsDefinition(list(CHUNKERS))


def _partitioned(stage: str, *deps: dg.AssetsDefinition) -> Callable[[Callable[..., Any]], dg.AssetsDefinition]:
    """Dagster takes only the bare `MaterializeResult` as the return type of an asset with checks."""
    checks = [
        dg.AssetCheckSpec(name, asset=STAGE_ASSETS[stage], blocking=True, description=described(name, kinds))
        for name, kinds in CHECKS[stage].items()
    ]
    return dg.asset(group_name="indexing", kinds={"lance"}, partitions_def=by_chunker, deps=deps, check_specs=checks)


def _checked(
    build: Build, writer: Writer, stage: str, chunker: str, work: Work, **extra: Any
) -> dg.MaterializeResult[None]:
    found = faults(build, writer, stage, chunker)
    if stage == "sparse" and build.settings.splade:
        found |= faults(build, writer, "splade", chunker)
    results = []
    for name, kinds in CHECKS[stage].items():
        own = {kind: found[kind] for kind in kinds if kind in found}
        description = failure_message(stage, chunker, own) if own else None
        shown = own | (metadata.recall(work) if name == RECALL else {})
        results.append(dg.AssetCheckResult(check_name=name, passed=not own, metadata=shown, description=description))
    return dg.MaterializeResult(
        metadata=metadata.work_done(work) | extra,
        check_results=results,
        data_version=dg.DataVersion(work.table.fingerprint),
    )


@dg.asset(group_name="indexing", kinds={"lance"})
def parsed_documents(context: dg.AssetExecutionContext, indexing: Indexing) -> dg.MaterializeResult[None]:
    """One row for each file in the folder: its text and structure, or the reason why it is not indexed."""
    with indexing.writing(context.log) as (build, writer):
        for override in build.overrides:
            context.log.info(override)
        work = update_documents(build, writer)
        assert writer.state.listing is not None
        counts = writer.state.listing.model_dump(include={"folder", "indexed", "failed", "warned"})
        return dg.MaterializeResult(
            metadata=metadata.work_done(work) | counts | {"parsed": work.parsed} | metadata.files(build.store, work),
            data_version=dg.DataVersion(work.table.fingerprint),
        )


@dg.asset(group_name="indexing", kinds={"onnx"})
def models(context: dg.AssetExecutionContext, indexing: Indexing) -> dg.MaterializeResult[None]:
    """The embedder and the other models as ONNX files inside the store, so that a store is all an app needs."""
    with reported_to(context.log):
        fetch_models(plan(indexing.request()))
    with indexing.writing(context.log) as (build, writer):
        copied = update_models(build, writer)
        cards = writer.state.models
        shown = {role: f"{card.name} ({card.precision}, {card.max_tokens} tokens)" for role, card in cards.items()}
        return dg.MaterializeResult(
            metadata={**shown, "copied": copied},
            data_version=dg.DataVersion("-".join(card.fingerprint for card in cards.values())),
        )


@_partitioned("chunks", parsed_documents, models)
def chunks(context: dg.AssetExecutionContext, indexing: Indexing) -> dg.MaterializeResult:  # type: ignore[type-arg]
    """One row for each chunk: a span of a parsed document, with the context that it is indexed under."""
    with indexing.writing(context.log) as (build, writer):
        work = update_chunks(build, writer, context.partition_key)
        shown = metadata.chunk_counts(build.store, work)
        return _checked(build, writer, "chunks", context.partition_key, work, embedded=work.embedded, **shown)


@_partitioned("dense", chunks, models)
def dense_index(context: dg.AssetExecutionContext, indexing: Indexing) -> dg.MaterializeResult:  # type: ignore[type-arg]
    """One row for each chunk: its unit vector. A large store has an ANN index over them."""
    with indexing.writing(context.log) as (build, writer):
        work = update_dense(build, writer, context.partition_key)
        return _checked(build, writer, "dense", context.partition_key, work, embedded=work.embedded)


@_partitioned("sparse", chunks)
def sparse_index(context: dg.AssetExecutionContext, indexing: Indexing) -> dg.MaterializeResult:  # type: ignore[type-arg]
    """One row for each chunk: the stemmed terms that BM25 scores and, with RAG_SPLADE, its learned sparse vector."""
    with indexing.writing(context.log) as (build, writer):
        work = update_sparse(build, writer, context.partition_key)
        learned = update_splade(build, writer, context.partition_key)
        return _checked(
            build, writer, "sparse", context.partition_key, work, embedded=learned.embedded if learned else 0
        )


@dg.asset(group_name="indexing", kinds={"json"}, deps=[dense_index, sparse_index], check_specs=[_GATE_SPEC])
def release(context: dg.AssetExecutionContext, indexing: Indexing) -> dg.MaterializeResult:  # type: ignore[type-arg]
    """The manifest that apps read: one snapshot of the documents, and the tables and models built from it."""
    with indexing.writing(context.log) as (build, writer):
        outcome = update_release(build, writer, objection)
        if build.run.broker and not outcome.rejected:
            from rag_assets.batches.staging import erase_leftovers

            erase_leftovers(build.store)
        contents = outcome.release.contents
        return dg.MaterializeResult(
            metadata={
                "release": outcome.release.id,
                "published": outcome.published,
                "outcome": outcome.reason,
                "documents": contents.indexed,
                "failed": contents.failed,
                "default": f"{contents.chunker}, {contents.retriever}",
                **{f"chunks ({name})": tables.chunks.rows for name, tables in contents.chunkers.items()},
            },
            data_version=dg.DataVersion(outcome.release.id),
            check_results=[dg.AssetCheckResult(passed=not outcome.rejected, description=outcome.reason)],
        )


INDEXING_ASSETS = [parsed_documents, models, chunks, dense_index, sparse_index, release]
