"""Writes a report into the store: one HTML page, two CSV files, and JSON for the dashboard."""

import csv
import json
import math
from collections.abc import Iterable
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader

from rag_assets.evaluation.erasing import drop_outdated_rows
from rag_assets.evaluation.report.files import DATA, PAGE, require_no_foreign_report
from rag_assets.evaluation.report.findings import as_json, failures, figure
from rag_assets.evaluation.report.report import Report
from rag_assets.evaluation.report.tracking import track
from rag_assets.releases.cleanup import clean_up
from rag_assets.settings import EvaluationSettings
from rag_assets.writing.locks.holding import require_held
from rag_assets.writing.writer import Writer
from rag_runtime.file_names import printable
from rag_runtime.store.access import as_exception, requirements
from rag_runtime.store.reader import REPORTS, Store

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def export(store: Store, report: Report) -> str:
    """Returns the page's path."""
    cells = [
        {**cell.strategy._asdict(), "metric": name, **vars(value)}
        for cell in report.cells
        for name, value in cell.metrics.items()
    ]
    questions, data = list(_question_rows(report)), as_json(report)
    require_held(store)
    require_no_foreign_report(store.files)
    store.files.write(f"{REPORTS}/cells.csv", _csv(cells))
    store.files.write(f"{REPORTS}/questions.csv", _csv(questions))
    store.files.write(DATA, json.dumps(data | {"questions": questions, "readers": _readers(report)}).encode())
    store.files.write(PAGE, _page(report, data).encode(errors="replace"))
    return store.files.address(PAGE)


def _readers(report: Report) -> list[tuple[str, ...]]:
    """Returns the lists from each of which someone needs a name, to read all that the report was measured on."""
    if not (access := report.release.contents.access):
        return []
    documents = [one.document for one in report.headline.cell.index.documents()]
    for question in report.questions:  # a label may name and quote a document that is gone
        labels = report.headline.cell.locator.find([*question.evidence, *question.wrong])[0]
        documents += [*question.history_from, *(one.evidence.document or "" for one in labels if not one.documents)]
    return as_exception(frozenset().union(*(requirements(access, document) for document in documents)))


def _question_rows(report: Report) -> Iterable[dict[str, Any]]:
    steps = {miss.id: miss.step for miss in report.misses}
    for cell in report.cells:
        for question in report.questions:
            result = cell.questions[question.id]
            yield {
                **cell.strategy._asdict(),
                "id": question.id,
                "question": question.question,
                "answer": result.answer["text"] if result.answer else None,
                "documents": "; ".join(dict.fromkeys(printable(passage["document"]) for passage in result.passages)),
                "status": result.answer["status"] if result.answer else None,
                "lost_at": steps.get(question.id) if cell is report.headline else None,
                "failures": " ".join(f"{metric}: {reason}" for metric, reason in result.failures.items()),
                **result.scores,
            }


def _csv(rows: list[dict[str, Any]]) -> bytes:
    def as_text(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value

    # Quoted, so that a spreadsheet which splits at semicolons cannot start a new cell inside a text.
    table = pd.DataFrame(rows).map(as_text).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)
    return str(table).encode("utf-8-sig", "replace")


def _page(report: Report, data: dict[str, Any]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, ""), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("report.html.jinja").render(
        report=report,
        data=data,
        failures=failures(report),
        figure=figure,
        printable=printable,
        log10=math.log10,
        metrics=list(dict.fromkeys(name for cell in report.cells for name in cell.metrics)),
    )


def publish_report(writer: Writer, report: Report) -> str:
    """Writes the report, drops the results that are out of date, and tells MLflow. Returns the page's path."""
    page = export(writer.store, report)
    drop_outdated_rows(writer, {one.contents.snapshot for one in (report.release, writer.served) if one})
    clean_up(writer)
    if uri := EvaluationSettings.load().mlflow_tracking_uri:
        track(report, uri.get_secret_value())
    return page
