"""Evaluating from end to end, as `rag evaluate` and the `evaluate` job both do it."""

from dataclasses import dataclass, replace
from functools import cache

import dagster as dg

from rag_assets import progress
from rag_assets.defs import evaluation_assets as assets
from rag_assets.defs import sequence
from rag_assets.defs.assets import INDEXING_ASSETS
from rag_assets.defs.evaluation_assets import Evaluating
from rag_assets.defs.resources import Indexing, reported_to
from rag_assets.evaluation.answer_scores import judge_calls, judged_metrics
from rag_assets.evaluation.candidate import candidate
from rag_assets.evaluation.cell import Strategy
from rag_assets.evaluation.export import PAGE
from rag_assets.evaluation.promotion import promotion
from rag_assets.evaluation.question_files import read_questions
from rag_assets.evaluation.question_table import question_path, required_questions
from rag_assets.evaluation.questions import Question
from rag_assets.evaluation.report import Report, build_report
from rag_assets.evaluation.report_files import require_no_foreign_report
from rag_assets.evaluation.settings import EvaluationSettings
from rag_assets.indexing.build import Build, Request, plan
from rag_assets.indexing.writer import writing
from rag_assets.settings import NO_RERANKER
from rag_runtime import RagError, Settings
from rag_runtime.strategies import RERANK

DEFAULT_RETRIEVERS = ("dense", "bm25", "hybrid_rrf", "hybrid_rrf+rerank")

EVALUATION_JOBS = [
    dg.define_asset_job("read_questions", [assets.questions], description="Stores the question set."),
    dg.define_asset_job("score_retrieval", [assets.retrieval_scores], description="Scores one cell's searches."),
    dg.define_asset_job(
        "score_cell",
        [assets.retrieval_scores, assets.answers, assets.answer_scores],
        description="Scores one cell's searches and answers.",
    ),
    dg.define_asset_job("write_report", [assets.evaluation_report], description="Reports on the measured cells."),
]


@dataclass(frozen=True)
class Evaluated:
    report: Report
    page: str


def check_before_evaluating(build: Build, evaluating: Evaluating) -> None:
    """Raises for a bad name, setting or question set while the store is still untouched."""
    strategies = _matrix(build, evaluating)
    questions = read_questions(question_path(build, evaluating.questions))
    require_no_foreign_report(build.store.files)
    if evaluating.answers:
        _state_the_calls(len(strategies), questions)
    sequence.check_before_writing(build)


def evaluate_matrix(request: Request, evaluating: Evaluating, instance: dg.DagsterInstance) -> Evaluated:
    build = plan(request)
    strategies = _matrix(build, evaluating)
    chunkers, retrievers = (list(dict.fromkeys(names)) for names in zip(*strategies, strict=True))

    def run(job: str, partition: str | None = None) -> None:
        sequence.run_job(_definitions(), job, request, instance, partition, evaluating=evaluating)

    with writing(build.store, build.run.lock_timeout) as writer:
        sequence.build_tables(request, instance, chunkers)
        run("read_questions")
        release, questions = candidate(plan(request), writer, chunkers), required_questions(writer)
    # From here on the lock is free, and the cells stay on this release whatever is published meanwhile.
    evaluating = Evaluating(chunkers=chunkers, retrievers=retrievers, answers=evaluating.answers, release=release.id)
    for strategy in strategies:
        run("score_cell" if evaluating.answers else "score_retrieval", dg.MultiPartitionKey(strategy._asdict()))
    run("write_report")
    return Evaluated(build_report(plan(request), release, questions, strategies), build.store.files.address(PAGE))


def promote(request: Request, report: Report, instance: dg.DagsterInstance) -> tuple[str | None, str]:
    """The release that it published, if any, and why. It reindexes, so that documents changed since stay changed."""
    changes, explanation = promotion(report, plan(request).settings)
    if changes is None:
        return None, explanation
    settings, threshold = changes
    promoting = replace(request, settings=request.settings | settings, threshold=threshold, force=True, rebuild=False)
    return sequence.reindex(promoting, instance).release, explanation


@dg.op
def evaluate_store(context: dg.OpExecutionContext, indexing: Indexing, evaluating: Evaluating) -> None:
    with reported_to(context.log):
        check_before_evaluating(plan(indexing.request()), evaluating)
        context.add_output_metadata({"report": evaluate_matrix(indexing.request(), evaluating, context.instance).page})


@dg.job
def evaluate() -> None:
    """Builds what the matrix lacks, measures every cell and writes the report. It publishes nothing."""
    evaluate_store()


def _matrix(build: Build, evaluating: Evaluating) -> list[Strategy]:
    can_rerank = build.settings.reranker != NO_RERANKER
    defaults = [name for name in DEFAULT_RETRIEVERS if can_rerank or not name.endswith(RERANK)]
    defaults += ["splade"] if build.settings.splade else []
    strategies = evaluating.strategies([*defaults, build.settings.retriever])
    if not can_rerank and any(strategy.retriever.endswith(RERANK) for strategy in strategies):
        raise RagError(f"A retriever asks for {RERANK}, but there is no reranker. Set RAG_RERANKER, or drop {RERANK}.")
    if not build.settings.splade and any(strategy.retriever.startswith("splade") for strategy in strategies):
        raise RagError("A retriever asks for splade, but no model is set for it. Set RAG_SPLADE.")
    return strategies


def _state_the_calls(cells: int, questions: list[Question]) -> None:
    settings, judge = Settings.load(), EvaluationSettings.load().judge
    if settings.llm:
        progress.note(f"Answering takes at most {cells * len(questions):,} calls to {settings.llm}.")
    if judge:
        calls = sum(judge_calls(name, settings.passages) for one in questions for name in judged_metrics(one, False))
        progress.note(f"Judging takes at most {cells * calls:,} calls to {judge}. Stored results are not asked again.")


@cache
def _definitions() -> dg.Definitions:
    resources = {"indexing": Indexing.configure_at_launch(), "evaluating": Evaluating.configure_at_launch()}
    return dg.Definitions([*INDEXING_ASSETS, *assets.EVALUATION_ASSETS], jobs=EVALUATION_JOBS, resources=resources)
