"""The last evaluation: findings, charts and questions."""

import json
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from rag_assets.dashboard import charts
from rag_assets.dashboard.markup import aside, counted, errors_shown, escaped, next_step, notice
from rag_runtime.store.reader import REPORTS, Store

_PARTS = ("cells", "metric", "findings", "failures", "problems", "questions")


def read_report(store: Store) -> bytes | None:
    return store.files.read(f"{REPORTS}/report.json")


@st.fragment
def evaluation_tab(store: Store) -> None:
    with errors_shown():
        data = read_report(store)
        if data is None:
            reason = "Nothing has been evaluated yet. Measure each chunker and retriever on a question set:"
        elif report := _parsed(data):
            return _show(report)
        else:
            reason = "The report is damaged, or from another version. Write it again:"
        st.html(next_step(reason, "rag evaluate QUESTIONS", store))


def _parsed(data: bytes) -> dict[str, Any] | None:
    try:
        report = json.loads(data)
        return {name: report[name] for name in _PARTS} if report["cells"] else None
    except (ValueError, KeyError, TypeError):
        return None


def _show(report: dict[str, Any]) -> None:
    findings = "".join(f"<li>{escaped(sentence)}</li>" for sentence in report["findings"])
    failures = (f"{one['metric']}: {one['count']:,} failed. {one['reason']}" for one in report["failures"])
    st.html(f'<ul class="rag-findings">{findings}</ul>' + "".join(notice(text, "warning") for text in failures))
    if report["problems"]:
        with st.expander("Evidence that could not be found"):
            st.dataframe(report["problems"], hide_index=True)

    metrics = list(dict.fromkeys(name for cell in report["cells"] for name in cell["metrics"]))
    default = metrics.index(report["metric"]) if report["metric"] in metrics else 0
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
    st.html(f'<div class="rag-heading">{title}</div>{aside(hint)}')
    st.plotly_chart(figure, key=title, config={"displayModeBar": False})


def _questions(table: pd.DataFrame, metric: str) -> None:
    st.html('<div class="rag-heading">Questions</div>')
    for column, factor in zip(st.columns(2), ("chunker", "retriever"), strict=True):
        if chosen := column.multiselect(f"{factor.title()}s", table[factor].unique(), placeholder="All"):
            table = table[table[factor].isin(chosen)]
    metric = metric.removesuffix("_p50").removesuffix("_p95")
    if metric in table:
        table = table.sort_values(metric, ascending=not charts.lower_is_better(metric), kind="stable")
    first = [name for name in ("id", "question", metric, "chunker", "retriever") if name in table]
    formats = {name: st.column_config.NumberColumn(format="%.4g") for name in table.select_dtypes("number")}
    st.html(aside(f"{counted(len(table), 'row')}, worst first. Click a column's name to sort by it."))
    order = list(dict.fromkeys([*first, *table]))
    st.dataframe(table[order], hide_index=True, column_config=formats, placeholder="–")
