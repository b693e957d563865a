"""Defines the evaluation's assets. Any cell of the chunker × retriever matrix can be materialised alone."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import dagster as dg
import pyarrow as pa
from filelock import FileLock
from pydantic import Field

from rag_assets.chunking.chunkers import CHUNKERS, known_chunker
from rag_assets.defs import updates
from rag_assets.defs.assets import INDEXES, Access, by_chunker
from rag_assets.defs.documents import documents
from rag_assets.defs.resources import StoreAccess, reported_to
from rag_assets.evaluation.candidate import candidate
from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.questions.table import has_no_questions, required_questions, update_questions
from rag_assets.evaluation.report.export import publish_report
from rag_assets.evaluation.report.files import require_no_foreign_report
from rag_assets.evaluation.report.findings import as_json, figure
from rag_assets.evaluation.report.report import build_report
from rag_assets.evaluation.scoring.answer_scores import score_answers, state_llm_calls
from rag_assets.evaluation.scoring.answers import write_answers
from rag_assets.evaluation.scoring.cell import Cell, Measured, Strategy
from rag_assets.evaluation.scoring.metrics import METRICS
from rag_assets.evaluation.scoring.retrieval_scores import score_retrieval
from rag_assets.evaluation.statistics.estimates import estimate
from rag_assets.releases.plan import RunPlan
from rag_assets.settings import BuildSettings
from rag_assets.sources.permissions import private_cache
from rag_assets.writing.writer import writing
from rag_runtime.errors import RagError
from rag_runtime.store.manifest import Release
from rag_runtime.strategies import RETRIEVERS, known_retriever

EVALUATE = "evaluate"
DEFAULT_RETRIEVERS = ("dense", "bm25", "splade", "hybrid_rrf", "hybrid_rrf+rerank")
_NO_QUESTIONS: dict[str, Any] = {
    "skipped": "There is no question set. Name one in RAG_QUESTIONS, or in the launchpad.",
    "dagster/row_count": 0,
}
# Each asset's stage, what it builds on, and what its rows are.
_CELL_ASSETS: dict[str, tuple[Callable[[Cell, list[Question]], Measured], list[str], str]] = {
    "retrieval_scores": (
        score_retrieval,
        ["questions", *INDEXES],
        "what a search found, and how much of the evidence.",
    ),
    "answers": (write_answers, ["questions", *INDEXES], "its answer or refusal, with the time, tokens and cost."),
    "answer_scores": (score_answers, ["answers"], "its answer's scores, and with RAG_JUDGE a row for each judged one."),
}


class Evaluating(dg.ConfigurableResource):  # type: ignore[type-arg]
    """The judge and the LLM are set in the environment only, since they come with keys."""

    questions: str | None = Field(default=None, description="Default: RAG_QUESTIONS, or the set last used.")
    chunkers: list[str] | None = Field(default=None, description="In the `evaluate` job: the matrix's rows.")
    retrievers: list[str] | None = Field(default=None, description="In the `evaluate` job: the matrix's columns.")
    answers: bool = Field(default=True, description="Also write and score answers.")
    release: str | None = Field(default=None, description="Measure this release, and not what was last built.")

    def matrix(self, settings: BuildSettings) -> list[Strategy]:
        """Returns the cells that were asked for, by default every chunker with the usual retrievers."""
        usual = [name for name in (*DEFAULT_RETRIEVERS, settings.retriever) if name in settings.retrievers]
        chunkers = dict.fromkeys(map(known_chunker, self.chunkers or CHUNKERS))
        retrievers = dict.fromkeys(map(known_retriever, self.retrievers or usual))
        for name in retrievers.keys() - set(settings.retrievers):
            lacking = "RAG_SPLADE" if RETRIEVERS[name].needs_splade and not settings.splade else "RAG_RERANKER"
            raise RagError(f"The retriever {name} needs a model that is not set. Set {lacking}, or leave it out.")
        return [Strategy(*pair) for pair in product(chunkers, retrievers)]


@dg.asset(group_name="evaluation", kinds={"lance"})
def questions(
    context: dg.AssetExecutionContext, indexing: Access, evaluating: Evaluating
) -> dg.MaterializeResult[None]:
    """One row for each labelled question. From then on, settings that do worse on them are not published."""
    with indexing.step(context) as (build, writer, _):
        if has_no_questions(writer, evaluating.questions):
            return _skipped(context)
        work = update_questions(writer, evaluating.questions, rebuild=build.request.rebuild)
        if context.job_name == EVALUATE:
            require_no_foreign_report(writer.store.files)
            if evaluating.answers:
                state_llm_calls(len(evaluating.matrix(build.settings)), required_questions(writer))
        shown = updates.work_done(work) | {"file": writer.state.questions}
        return dg.MaterializeResult(metadata=shown, data_version=dg.DataVersion(work.table.fingerprint))


def _cell_asset(name: str, by_cell: dg.MultiPartitionsDefinition) -> dg.AssetsDefinition:
    stage, upstream, row = _CELL_ASSETS[name]

    @dg.asset(
        name=name,
        description=f"One row for each question: {row}",
        group_name="evaluation",
        kinds={"lance"},
        deps=upstream,
        partitions_def=by_cell,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def asset(
        context: dg.AssetExecutionContext, indexing: Access, evaluating: Evaluating
    ) -> dg.MaterializeResult[None]:
        own = {Strategy(*key.split("|")): key for key in context.partition_keys}
        if not (subject := _subject(context, indexing, evaluating, list(own))):
            return _skipped(context)
        if stage is not score_retrieval and not evaluating.answers:
            return dg.MaterializeResult(metadata={"skipped": "The launchpad asks for no answers."})
        build, release, question_set, cells = subject
        open_writer = partial(writing, build.store, build.run.lock_timeout)
        for strategy in cells:
            with reported_to(context.log), _alone():
                cell = Cell(build.store, open_writer, release, strategy, redo=build.request.rebuild)
                shown = _shown(stage(cell, question_set))
            if strategy in own:
                context.add_asset_metadata(shown, partition_key=own[strategy])
            else:
                key = dg.MultiPartitionKey(strategy._asdict())
                context.log_event(dg.AssetMaterialization(name, metadata=shown, partition=key))
        return dg.MaterializeResult()

    return asset


@dg.asset(group_name="evaluation", kinds={"html"}, deps=[documents, "retrieval_scores", "answer_scores"])
def evaluation_report(
    context: dg.AssetExecutionContext, indexing: Access, evaluating: Evaluating
) -> dg.MaterializeResult[None]:
    """Every measured cell with its intervals, compared with the served configuration."""
    if not (subject := _subject(context, indexing, evaluating, [])):
        return _skipped(context)
    build, release, question_set, _ = subject
    every_cell = [Strategy(*pair) for pair in product(CHUNKERS, build.settings.retrievers)]
    cells = evaluating.matrix(build.settings) if evaluating.chunkers or evaluating.retrievers else every_cell
    with _alone(), indexing.step(context) as (_, writer, _):  # it may have to measure the served release
        report = build_report(writer, release, question_set, cells, with_answers=evaluating.answers)
        page = publish_report(writer, report)
    names = [name for name in METRICS if name in report.cells[0].metrics]
    rows = [
        cell.strategy._asdict() | {name.replace("@", "_at_"): figure(cell.metrics.get(name)) for name in names}
        for cell in sorted(report.cells, key=lambda cell: cell is not report.best)
    ]
    data = as_json(report)
    shown: dict[str, Any] = {
        "findings": dg.MetadataValue.md(
            "\n".join(f"- {sentence}" for sentence in [data["stale"], *data["findings"]] if sentence)
        ),
        "cells": updates.table(pa.Table.from_pylist(rows)),
        "report": dg.MetadataValue.path(page),
        "release": release.id,
    }
    return dg.MaterializeResult(metadata=shown)


def evaluation_definitions(settings: BuildSettings) -> dg.Definitions:
    """Returns the assets and their job, with a partition for each chunker and each retriever that can run."""
    retriever = dg.StaticPartitionsDefinition(settings.retrievers)
    by_cell = dg.MultiPartitionsDefinition({"chunker": by_chunker, "retriever": retriever})
    assets = [questions, *(_cell_asset(name, by_cell) for name in _CELL_ASSETS), evaluation_report]
    about = "Builds what the matrix lacks, measures it and the chosen cells, and reports. It publishes nothing."
    job = dg.define_asset_job(EVALUATE, assets, description=about)
    return dg.Definitions(assets, jobs=[job], resources={"evaluating": Evaluating.configure_at_launch()})


def _subject(
    context: dg.AssetExecutionContext, indexing: StoreAccess, evaluating: Evaluating, own: list[Strategy]
) -> tuple[RunPlan, Release, list[Question], list[Strategy]] | None:
    """Returns what a step is to measure, or None if there is no question set. It leaves the store free for others."""
    with indexing.step(context) as (build, writer, workers):
        if has_no_questions(writer, evaluating.questions):
            return None
        settings, is_whole_job = build.settings, context.job_name == EVALUATE
        cells = list(dict.fromkeys([*own, *(evaluating.matrix(settings) if is_whole_job else ())]))
        question_set, chunkers = required_questions(writer), list(dict.fromkeys(cell.chunker for cell in cells))
        if evaluating.release:
            indexing.measured = writer.store.release(evaluating.release)
        if indexing.measured is None and is_whole_job:
            updates.catch_up(context, build, writer, workers, chunkers)
        indexing.measured = indexing.measured or candidate(writer, settings, chunkers)
    indexing.let_go()
    return build, indexing.measured, question_set, cells


def _alone() -> FileLock:
    """Returns the lock under which cells take turns on this machine, so that none slows another's timings."""
    return FileLock(private_cache("locks") / "measuring.lock")


def _skipped(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
    """Reports an empty table. A backfill would wait for ever for a step that materialised nothing."""
    context.log.info(_NO_QUESTIONS["skipped"])
    return dg.MaterializeResult(metadata=_NO_QUESTIONS)


def _shown(measured: Measured) -> dict[str, Any]:
    rows = measured.results.values()
    means = {
        name: figure(estimate(values, *metric.bounds))
        for name, metric in METRICS.items()
        if (values := [row.scores[name] for row in rows if name in row.scores])
    }
    statuses = Counter(row.detail["status"] for row in rows if "status" in row.detail)
    counts = {"dagster/row_count": len(rows), "computed": measured.computed, "failed": measured.failed}
    return {**counts, **statuses, **means}
