"""Carries out what the buttons inside the page's HTML ask for. Each names an action and its arguments."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

from rag_assets.browsing import surroundings
from rag_assets.dashboard.visit import Drawer, Reading, Visit
from rag_assets.evaluation.questions.marks import Exchange, Mark, Marks
from rag_assets.evaluation.questions.question import Evidence
from rag_runtime import Passage, RagError
from rag_runtime.sentences import Span

LONGEST_SHOWN = 30_000  # characters. Reading on past this drops the far end
_SCRIPT = Path(__file__).with_suffix(".js").read_text()


def listen(visit: Visit) -> None:
    def carry_out_new() -> None:
        for number, *action in st.session_state["actions"].get("waiting") or ():
            if number > visit.last_action:
                visit.last_action = number
                carry_out(visit, *action)

    listener = st.components.v2.component("rag_actions", js=_SCRIPT)
    listener(key="actions", data=visit.last_action, on_waiting_change=carry_out_new)


def carry_out(visit: Visit, name: str, *arguments: Any) -> None:
    if visit.drawer:
        visit.drawer.problem = ""
    try:
        _ACTIONS[name](visit, *arguments)
    except RagError as error:
        visit.drawer = visit.drawer or Drawer()
        visit.drawer.problem = str(error)


def _open_citation(visit: Visit, exchange_id: str, number: int) -> None:
    if exchange := visit.exchange(exchange_id):
        passage = exchange.answer.passages[number - 1]
        visit.drawer = Drawer(_reading(visit, passage, surroundings.quoted(exchange.answer, passage)), exchange)


def _open_document(visit: Visit, document: str) -> None:
    parsed = visit.index.parsed(document)
    shown = surroundings.after(parsed, (0, 0)) or (0, 0)
    visit.drawer = Drawer(Reading(document, visit.index.document(document).sha256, shown))


def _open_found(visit: Visit, number: int) -> None:
    if visit.drawer and number <= len(visit.drawer.found):
        passage = visit.drawer.found[number - 1]
        visit.drawer.reading = _reading(visit, passage, [])


def _reading(visit: Visit, passage: Passage, quotes: list[Span]) -> Reading:
    spans = quotes or [(passage.start, passage.end)]
    start, end = min(span[0] for span in spans), max(span[1] for span in spans)
    parsed = surroundings.document_of(visit.index, passage)
    shown = surroundings.around(parsed, start, min(end, start + LONGEST_SHOWN))
    return Reading(passage.document, visit.index.document(passage.document).sha256, shown, quotes, start)


def _read_on(visit: Visit, direction: str) -> None:
    """Turns the page or, in a document without pages, adds to what is shown."""
    if not (reading := visit.drawer and visit.drawer.reading):
        return
    parsed, (start, end) = visit.index.parsed(reading.document), reading.shown
    if span := (surroundings.after if direction == "after" else surroundings.before)(parsed, reading.shown):
        is_added = not parsed.pages and end - start < LONGEST_SHOWN
        reading.shown = (min(start, span[0]), max(end, span[1])) if is_added else span
        reading.focus = max(start, span[0]) if is_added else None


def _mark(visit: Visit, exchange_id: str, mark: Mark) -> None:
    """Marks the reply. The same mark a second time takes it back."""
    if exchange := visit.exchange(exchange_id):
        visit.mark_problems.pop(exchange_id, None)
        try:
            Marks(visit.store).record(exchange, None if exchange.mark == mark else mark)
        except RagError as error:
            visit.mark_problems[exchange_id] = str(error)


def _start_pointing(visit: Visit, exchange_id: str, stays: bool) -> None:
    if exchange := visit.exchange(exchange_id):
        visit.drawer = Drawer(visit.drawer.reading if stays and visit.drawer else None, exchange, is_pointing=True)


def _point_at(visit: Visit, document: str, start: int, end: int) -> None:
    """Adds the sentence to the reply's right passages, or takes it out again."""
    exchange: Exchange | None = visit.drawer.exchange if visit.drawer else None
    if exchange:
        evidence = Evidence(document=document, quote=visit.index.text(document)[start:end])
        others = [one for one in exchange.pointed_at if one != evidence]
        Marks(visit.store).record(exchange, "wrong", others + [evidence] * (evidence not in exchange.pointed_at))


def close_drawer(visit: Visit) -> None:
    visit.drawer = None


_ACTIONS: dict[str, Callable[..., None]] = {
    "citation": _open_citation,
    "document": _open_document,
    "found": _open_found,
    "read": _read_on,
    "mark": _mark,
    "pointing": _start_pointing,
    "point": _point_at,
    "close": close_drawer,
}
