"""The evaluation's assets. Any cell of the chunker × retriever matrix can be materialised alone."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import dagster as dg
import pyarrow as pa
from pydantic import Field

from rag_assets.defs import metadata
from rag_assets.defs.assets import dense_index, sparse_index
from rag_assets.defs.resources import Indexing, reported_to
from rag_assets.evaluation.answer_scores import score_answers
from rag_assets.evaluation.answers import write_answers
from rag_assets.evaluation.candidate import candidate
from rag_assets.evaluation.cell import Cell, Measured, Strategy
from rag_assets.evaluation.findings import figure, findings
from rag_assets.evaluation.metrics import RANGES
from rag_assets.evaluation.question_table import required_questions, update_questions
from rag_assets.evaluation.questions import Question
from rag_assets.evaluation.reporting import publish_report
from rag_assets.evaluation.retrieval_scores import score_retrieval
from rag_assets.evaluation.statistics import estimate
from rag_assets.indexing.build import Build
from rag_runtime.store.manifest import Release
from rag_runtime.strategies import CHUNKERS, RETRIEVERS, known_chunker, known_retriever

by_cell = dg.MultiPartitionsDefinition(
    {
        "chunker": dg.StaticPartitionsDefinition(list(CHUNKERS)),
        "retriever": dg.StaticPartitionsDefinition(list(RETRIEVERS)),
    }
)
_INDEXES = [dense_index, sparse_index]  # Dagster maps a cell to its chunker, since the two share those partitions


class Evaluating(dg.ConfigurableResource):  # type: ignore[type-arg]
    """The judge and the LLM are set in the environment only, since they come with keys."""

    questions: str | None = Field(default=None, description="Default: RAG_QUESTIONS, or the set last used.")
    chunkers: list[str] | None = Field(default=None, description="The matrix's rows. Default: all.")
    retrievers: list[str] | None = Field(default=None, description="The matrix's columns.")
    answers: bool = Field(default=True, description="In the `evaluate` job: also write and score answers.")
    release: str | None = Field(default=None, description="Measure this release, and not what was last built.")

    def strategies(self, default_retrievers: Sequence[str] = RETRIEVERS) -> list[Strategy]:
        chunkers = dict.fromkeys(map(known_chunker, self.chunkers or CHUNKERS))
        retrievers = dict.fromkeys(map(known_retriever, self.retrievers or default_retrievers))
        return [Strategy(*pair) for pair in product(chunkers, retrievers)]

    def subject(self, indexing: Indexing, log: Any, chunkers: list[str]) -> tuple[Build, Release, list[Question]]:
        with indexing.writing(log) as (build, writer):
            question_set = required_questions(writer)
            release = build.store.release(self.release) if self.release else candidate(build, writer, chunkers)
            return build, release, question_set


def _measured(
    context: dg.AssetExecutionContext,
    indexing: Indexing,
    evaluating: Evaluating,
    stage: Callable[[Cell, list[Question]], Measured],
) -> dg.MaterializeResult[None]:
    strategy = Strategy(**context.multi_partition_key.keys_by_dimension)
    build, release, question_set = evaluating.subject(indexing, context.log, [strategy.chunker])
    with reported_to(context.log):
        measured = stage(Cell(build, release, strategy, redo=build.request.rebuild), question_set)
    rows = measured.results.values()
    means = {
        name: figure(estimate(values, *bounds))
        for name, bounds in RANGES.items()
        if (values := [row.scores[name] for row in rows if name in row.scores])
    }
    counts = {"dagster/row_count": len(rows), "computed": measured.computed, "failed": measured.failed}
    return dg.MaterializeResult(metadata={**counts, **means})


@dg.asset(group_name="evaluation", kinds={"lance"})
def questions(
    context: dg.AssetExecutionContext, indexing: Indexing, evaluating: Evaluating
) -> dg.MaterializeResult[None]:
    """One row for each labelled question. From then on, settings that do worse on them are not published."""
    with indexing.writing(context.log) as (build, writer):
        work = update_questions(build, writer, evaluating.questions)
        shown = metadata.work_done(work) | {"file": writer.state.questions}
        return dg.MaterializeResult(metadata=shown, data_version=dg.DataVersion(work.table.fingerprint))


@dg.asset(group_name="evaluation", kinds={"lance"}, partitions_def=by_cell, deps=[questions, *_INDEXES])
def retrieval_scores(
    context: dg.AssetExecutionContext, indexing: Indexing, evaluating: Evaluating
) -> dg.MaterializeResult[None]:
    """One row for each question: what a search found, and how much of the evidence that holds."""
    return _measured(context, indexing, evaluating, score_retrieval)


@dg.asset(group_name="evaluation", kinds={"lance"}, partitions_def=by_cell, deps=[questions, *_INDEXES])
def answers(
    context: dg.AssetExecutionContext, indexing: Indexing, evaluating: Evaluating
) -> dg.MaterializeResult[None]:
    """One row for each question: its answer or refusal, with the time, tokens and cost."""
    return _measured(context, indexing, evaluating, write_answers)


@dg.asset(group_name="evaluation", kinds={"lance"}, partitions_def=by_cell, deps=[answers])
def answer_scores(
    context: dg.AssetExecutionContext, indexing: Indexing, evaluating: Evaluating
) -> dg.MaterializeResult[None]:
    """One row for each answer, and with RAG_JUDGE one more for each judged metric."""
    return _measured(context, indexing, evaluating, score_answers)


@dg.asset(group_name="evaluation", kinds={"html"}, deps=[retrieval_scores, answer_scores])
def evaluation_report(
    context: dg.AssetExecutionContext, indexing: Indexing, evaluating: Evaluating
) -> dg.MaterializeResult[None]:
    """Every measured cell with its intervals, compared with the served configuration."""
    build, release, question_set = evaluating.subject(indexing, context.log, [])
    with reported_to(context.log):
        report, page = publish_report(build, release, question_set, evaluating.strategies())
    rows = [
        cell.strategy._asdict()
        | {
            name.replace("@", "_at_"): figure(cell.metrics.get(name))
            for name in RANGES
            if name in report.cells[0].metrics
        }
        for cell in report.cells
    ]
    shown: dict[str, Any] = {
        "findings": " ".join(findings(report)),
        "cells": metadata.table(pa.Table.from_pylist(rows)),
    }
    return dg.MaterializeResult(metadata={**shown, "report": dg.MetadataValue.path(page)})


EVALUATION_ASSETS = [questions, retrieval_scores, answers, answer_scores, evaluation_report]
