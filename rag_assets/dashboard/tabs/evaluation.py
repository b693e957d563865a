"""The Evaluation tab: right and wrong answers, the misses, and the charts of the last evaluation."""

import json
from collections.abc import Collection
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from rag_assets.dashboard.rendering import charts
from rag_assets.dashboard.rendering.markup import aside, counted, next_step, show
from rag_assets.evaluation.questions.marks import Marks
from rag_assets.evaluation.report.files import DATA
from rag_assets.evaluation.report.staleness import staleness
from rag_runtime.store.access import may_read
from rag_runtime.store.reader import Store

MISSES_A_STEP = 100
_PARTS = {"cells", "metric", "findings", "failures", "problems", "questions"}


def evaluation_tab(store: Store) -> None:
    data, marks = store.files.read(DATA), Marks(store).path
    if data and (report := _parsed(data)):
        served = store.served()
        _show(report, staleness(report, served.contents if served else None))
    elif data is None and marks.exists():
        next_step("Nothing has been evaluated yet. Measure the store on the marks:", "rag evaluate", store)
    elif data is None:
        reason = "Nothing has been evaluated yet. Mark some replies, or measure the store on a question set:"
        next_step(reason, "rag evaluate QUESTIONS", store)
    else:
        next_step("The report is damaged, or from another version. Write it again:", "rag evaluate QUESTIONS", store)
    if marks.exists():
        aside(f"Marks are kept in {marks}. Each `rag evaluate` reads them, and with --promote tunes the store on them.")


def report_is_open_to(store: Store, names: Collection[str]) -> bool:
    """Under rules, a report on other documents than those served is not: one may have been closed since."""
    report, pointer = _parsed(store.files.read(DATA) or b""), store.pointer()
    if report is None:
        return True
    if not may_read(names, frozenset(map(frozenset, report.get("readers", ())))):
        return False
    contents = store.release(pointer.current).contents if pointer else None
    return not (contents and contents.access) or report.get("basis", {}).get("documents") == contents.snapshot


def _parsed(data: bytes) -> dict[str, Any] | None:
    try:
        report: dict[str, Any] = {"misses": [], "headline": {}} | json.loads(data)
    except (ValueError, TypeError):
        return None
    return report if report.keys() >= _PARTS and report["cells"] else None


def _show(report: dict[str, Any], stale: str) -> None:
    headline = next(cell for cell in report["cells"] if report["headline"].items() <= cell.items())
    show("findings", report=report, stale=stale, headline=headline["metrics"], most=MISSES_A_STEP)
    if report["problems"]:
        with st.expander("Labels that could not be found"):
            st.dataframe(report["problems"], hide_index=True)

    metrics = list(dict.fromkeys(name for cell in report["cells"] for name in cell["metrics"]))
    default = next((metrics.index(name) for name in ("right_answers", report["metric"]) if name in metrics), 0)
    metric = st.selectbox("Metric", metrics, default, width=280)
    scores, lower = charts.scores_on(report["cells"], metric), charts.lower_is_better(metric)
    _chart("Scores", f"With 95% intervals. {'Lower' if lower else 'Higher'} is better.", charts.bars(scores, metric))
    left, right = st.columns(2, gap="medium")
    with left:
        hint = f"The {'bottom' if lower else 'top'} left is best. Colour is the chunker, shape the retriever."
        _chart("Quality against latency", hint, charts.against_latency(scores, metric))
    with right:
        _chart(
            "Chunker × retriever",
            "Darker is better. The shades span only the scores shown.",
            charts.heatmap(scores, metric),
        )
    _questions(pd.DataFrame(report["questions"]), metric)


def _chart(title: str, hint: str, figure: go.Figure) -> None:
    show("heading", title=title, hint=hint)
    st.plotly_chart(figure, key=title, config={"displayModeBar": False})


def _questions(table: pd.DataFrame, metric: str) -> None:
    show("heading", title="Questions", hint="")
    for column, factor in zip(st.columns(2), ("chunker", "retriever"), strict=True):
        if chosen := column.multiselect(f"{factor.title()}s", table[factor].unique(), placeholder="All"):
            table = table[table[factor].isin(chosen)]
    metric = metric.removesuffix("_p50").removesuffix("_p95")
    if metric in table:
        table = table.sort_values(metric, ascending=not charts.lower_is_better(metric), kind="stable")
    first = [name for name in ("id", "question", metric, "chunker", "retriever") if name in table]
    formats = {name: st.column_config.NumberColumn(format="%.4g") for name in table.select_dtypes("number")}
    aside(f"{counted(len(table), 'row')}, worst first. Click a column's name to sort by it.")
    order = list(dict.fromkeys([*first, *table]))
    st.dataframe(table[order], hide_index=True, column_config=formats, placeholder="–")
