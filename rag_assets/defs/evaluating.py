"""Evaluates and promotes from the command line, through the `evaluate` and `reindex` jobs."""

import dagster as dg

from rag_assets.defs.assets import indexing_definitions
from rag_assets.defs.evaluation_assets import EVALUATE, Evaluating, evaluation_definitions
from rag_assets.defs.launching import reindex, run_job
from rag_assets.evaluation.promotion import promotion
from rag_assets.evaluation.questions.table import question_path, question_set, required_questions
from rag_assets.evaluation.report.files import require_no_foreign_report
from rag_assets.evaluation.report.report import Report, build_report
from rag_assets.releases.plan import Request, RunPlan, check_before_writing, plan
from rag_assets.settings import EvaluationSettings
from rag_assets.writing.writer import writing
from rag_runtime.settings import Settings


def check_before_evaluating(build: RunPlan, evaluating: Evaluating) -> None:
    """Raises for a bad name, setting or question set while the store is still untouched."""
    evaluating.matrix(build.settings)
    question_set(build.store, question_path(build.store, evaluating.questions))
    require_no_foreign_report(build.store.files)
    Settings.load(), EvaluationSettings.load()
    check_before_writing(build)


def evaluate_matrix(request: Request, evaluating: Evaluating, instance: dg.DagsterInstance) -> Report:
    build = plan(request)
    cells = evaluating.matrix(build.settings)
    chunkers, retrievers = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    config = Evaluating(
        questions=evaluating.questions, chunkers=chunkers, retrievers=retrievers, answers=evaluating.answers
    )
    definitions = dg.Definitions.merge(
        indexing_definitions(build.settings.chunker), evaluation_definitions(build.settings)
    )
    only = None if evaluating.answers else ["questions", "retrieval_scores", "evaluation_report"]
    result = run_job(
        definitions, EVALUATE, request, instance, dg.MultiPartitionKey(cells[0]._asdict()), only, evaluating=config
    )
    measured = result.asset_materializations_for_node("evaluation_report")[0].metadata["release"].value
    with writing(build.store, build.run.lock_timeout) as writer:
        release = build.store.release(str(measured))
        return build_report(writer, release, required_questions(writer), cells, with_answers=evaluating.answers)


def promote(request: Request, report: Report, instance: dg.DagsterInstance) -> tuple[str | None, str]:
    """Returns the release that it published, if any, and why. It reindexes, so that later edits are not undone."""
    promoting, explanation = promotion(report, request)
    return (reindex(promoting, instance).release if promoting else None), explanation
