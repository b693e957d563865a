"""The charts of an evaluation, from the cells of report.json."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import plotly.graph_objects as go

_COLOURS = ("#e69f00", "#56b4e9", "#cc79a7", "#009e73")  # told apart with any colour vision
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "star", "triangle-down")


@dataclass(frozen=True)
class Score:
    """One cell on one metric. Its names are escaped, since plotly reads tags in text."""

    chunker: str
    retriever: str
    latency: float | None
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    failed: int = 0

    def __str__(self) -> str:
        interval = f"{_number(self.mean)} [{_number(self.low)}, {_number(self.high)}]"
        return f"{self.chunker} / {self.retriever}<br>{interval}<br>{self.n} measured, {self.failed} failed"


def scores_on(cells: Sequence[dict[str, Any]], metric: str) -> list[Score]:
    return [
        Score(
            escape(cell["chunker"]),
            escape(cell["retriever"]),
            cell["metrics"].get("search_ms_p50", {}).get("mean"),
            **cell["metrics"].get(metric, {}),
        )
        for cell in cells
    ]


def lower_is_better(metric: str) -> bool:
    return "_ms" in metric or metric.endswith("refusals") or metric in ("wrong_answers", "tokens", "cost")


def bars(scores: Sequence[Score], metric: str) -> go.Figure:
    figure = _figure(yaxis_title=escape(metric), barmode="group", bargap=0.25)
    for chunker, colour, own in _by_chunker(scores):
        figure.add_bar(
            name=chunker,
            x=[score.retriever for score in own],
            y=[score.mean for score in own],
            error_y=_intervals(own, "#7d8a97"),
            marker_color=colour,
            text=[f"{score.failed} failed" if score.failed else "" for score in own],
            insidetextanchor="start",
            hovertext=list(map(str, own)),
            hoverinfo="text",
        )
    return figure


def against_latency(scores: Sequence[Score], metric: str) -> go.Figure:
    figure = _figure(yaxis_title=escape(metric), legend={"font_size": 11})
    figure.update_xaxes(title="median search time (ms)", type="log", dtick="D2", minorloglabels="complete")
    symbols = {name: _SYMBOLS[at % len(_SYMBOLS)] for at, name in enumerate(_retrievers(scores))}
    for chunker, colour, own in _by_chunker(scores):
        figure.add_scatter(
            name=chunker,
            x=[score.latency for score in own],
            y=[score.mean for score in own],
            error_y=_intervals(own, "rgba(125,138,151,0.35)") | {"width": 0},
            mode="markers",
            marker={"color": colour, "size": 11, "symbol": [symbols[score.retriever] for score in own]},
            hovertext=[f"{score}<br>{_number(score.latency)} ms" for score in own],
            hoverinfo="text",
        )
    for retriever, symbol in symbols.items():  # for the legend only
        marker = {"color": "#7d8a97", "size": 9, "symbol": symbol}
        figure.add_scatter(name=retriever, x=[None], y=[None], mode="markers", marker=marker)
    return figure


def heatmap(scores: Sequence[Score], metric: str) -> go.Figure:
    chunkers, retrievers = list(dict.fromkeys(score.chunker for score in scores)), _retrievers(scores)
    known = {(score.chunker, score.retriever): score for score in scores}
    grid = [[known.get((row, column), Score(row, column, None)) for column in retrievers] for row in chunkers]
    return _figure(yaxis={"autorange": "reversed", "showgrid": False}).add_heatmap(
        x=[name.replace("+", "<br>+") for name in retrievers],
        y=chunkers,
        z=[[score.mean for score in row] for row in grid],
        text=[[_number(one.mean) + f"<br>{one.failed} failed" * bool(one.failed) for one in row] for row in grid],
        texttemplate="%{text}",
        hovertext=[list(map(str, row)) for row in grid],
        hoverinfo="text",
        colorscale=["#e9f5f3", "#0f766e"],
        reversescale=lower_is_better(metric),
        showscale=False,
        xgap=3,
        ygap=3,
    )


def _figure(**layout: Any) -> go.Figure:
    defaults = {"height": 380, "margin": {"l": 0, "r": 0, "t": 10, "b": 0}, "legend": {"orientation": "h", "y": 1.1}}
    return go.Figure().update_layout(defaults | layout)


def _retrievers(scores: Sequence[Score]) -> list[str]:
    return list(dict.fromkeys(score.retriever for score in scores))


def _by_chunker(scores: Sequence[Score]) -> Iterator[tuple[str, str, list[Score]]]:
    for at, chunker in enumerate(dict.fromkeys(score.chunker for score in scores)):
        yield chunker, _COLOURS[at % len(_COLOURS)], [score for score in scores if score.chunker == chunker]


def _intervals(scores: Sequence[Score], colour: str) -> dict[str, Any]:
    """An unknown bound draws no whisker. It is 0 here, since plotly drops both whiskers for one null."""

    def gap(low: float | None, high: float | None) -> float:
        return 0 if low is None or high is None else high - low

    above, below = [gap(one.mean, one.high) for one in scores], [gap(one.low, one.mean) for one in scores]
    return {"array": above, "arrayminus": below, "color": colour, "thickness": 1, "width": 3}


def _number(value: float | None) -> str:
    if value is None:
        return "?"
    return f"{value:.2g}" if 0 < abs(value) < 0.001 else f"{value:,.{1 if abs(value) >= 10 else 3}f}"
