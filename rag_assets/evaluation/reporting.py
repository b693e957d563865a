"""Builds the report and sends it everywhere that it goes."""

from collections.abc import Sequence

from rag_assets.evaluation.cell import Strategy
from rag_assets.evaluation.erasing import drop_outdated_rows
from rag_assets.evaluation.export import export
from rag_assets.evaluation.questions import Question
from rag_assets.evaluation.report import Report, build_report
from rag_assets.evaluation.settings import EvaluationSettings
from rag_assets.evaluation.tracking import track
from rag_assets.indexing.build import Build
from rag_assets.indexing.cleanup import clean_up
from rag_assets.indexing.writer import writing
from rag_runtime.store.manifest import Release


def publish_report(
    build: Build, release: Release, questions: list[Question], strategies: Sequence[Strategy]
) -> tuple[Report, str]:
    """The report, and its page's path."""
    with writing(build.store, build.run.lock_timeout) as writer:
        report = build_report(build, release, questions, strategies)
        page = export(build.store, report)
        drop_outdated_rows(writer, {one.contents.snapshot for one in (release, build.served) if one})
        clean_up(writer)
    if uri := EvaluationSettings.load().mlflow_tracking_uri:
        track(report, uri.get_secret_value())
    return report, page
