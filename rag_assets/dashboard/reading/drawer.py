"""Shows a part of a document, or the search for a reply's right passage, in a panel beside the page."""

from collections.abc import Sequence
from functools import partial

import streamlit as st
from markupsafe import Markup

from rag_assets.browsing import surroundings
from rag_assets.dashboard.actions import close_drawer
from rag_assets.dashboard.reading.pdf_pages import Page, drawn_pages
from rag_assets.dashboard.rendering.markup import action, errors_shown, show
from rag_assets.dashboard.rendering.text import QUOTE, Layout, Tag
from rag_assets.dashboard.visit import Drawer, Reading, Visit
from rag_assets.evaluation.questions.marks import Exchange
from rag_assets.evaluation.questions.question import Evidence
from rag_runtime import Index, RagError
from rag_runtime.document import pages_named
from rag_runtime.sentences import Span
from rag_runtime.store.reader import Store
from rag_runtime.store.schemas import HEADING_SEPARATOR

PASSAGES_OFFERED = 10
MOST_PAGES_DRAWN = 3


def drawer(visit: Visit) -> None:
    if visit.drawer:
        title = "Where is the answer?" if visit.drawer.is_pointing else "Source"
        opened = st.dialog(title, width="medium", position="right", on_dismiss=partial(close_drawer, visit))
        opened(_content)(visit.store, visit.index, visit.drawer)


def _content(store: Store, index: Index, state: Drawer) -> None:
    if state.is_pointing:
        show("pointing", exchange=state.exchange, is_reading=bool(state.reading))
    if state.problem:
        show("notice", text=state.problem, kind="error")
    with errors_shown():
        if reading := state.reading:
            index.with_release(lambda pinned: _read(store, pinned, state, reading))
        elif exchange := state.exchange:
            _search(index, state, exchange)


def _read(store: Store, index: Index, state: Drawer, reading: Reading) -> None:
    document, parsed = index.document(reading.document), index.parsed(reading.document)
    if document.sha256 != reading.sha256:
        raise RagError("This document has changed since you opened it. Open it again.")
    numbers, file_format = surroundings.pages_in(parsed, reading.shown), document.metadata["format"]
    pages, page_problem = list[Page](), ""
    if file_format == "pdf" and not state.is_pointing:
        try:
            pages = drawn_pages(store, index, reading.document, numbers[:MOST_PAGES_DRAWN], reading.quotes)
        except RagError as error:
            page_problem = str(error)
    tags: list[Tag] = [(*quote, QUOTE) for quote in reading.quotes]
    if reading.focus is not None and not any(page.highlights for page in pages):
        tags.append(
            (reading.focus, reading.focus + 1, Markup('<span data-scroll="{}">{{}}</span>').format(reading.shown))
        )
    place = pages_named(numbers, file_format)
    show(
        "reading",
        reading=reading,
        exchange=None if state.is_pointing else state.exchange,
        unit=place.partition(" ")[0].removesuffix("s"),
        place=f"{place} of {document.metadata['page_count']}"
        if place
        else HEADING_SEPARATOR.join(surroundings.headings_above(parsed, reading.shown[0] + 1)),
        has_before=bool(surroundings.before(parsed, reading.shown)),
        has_after=bool(surroundings.after(parsed, reading.shown)),
        pages=pages,
        page_problem=page_problem,
        text=_text(index, state, reading.document, reading.shown, tags),
    )


def _search(index: Index, state: Drawer, exchange: Exchange) -> None:
    words = st.text_input(
        "Search for the passage", exchange.question, key=f"search {exchange.id}", type="search", persist_state="session"
    )

    def found(pinned: Index) -> list[Markup]:
        state.found = pinned.search(words or exchange.question, PASSAGES_OFFERED, where=exchange.where)
        return [_text(pinned, state, one.document, (one.start, one.end)) for one in state.found]

    texts = index.with_release(found)
    show("found", found=zip(state.found, texts, strict=True))


def _text(index: Index, state: Drawer, document: str, shown: Span, tags: Sequence[Tag] = ()) -> Markup:
    parsed, pointed_at = index.parsed(document), state.exchange.pointed_at if state.exchange else []

    def choosable(span: Span) -> Markup:
        is_chosen = Evidence(document=document, quote=parsed.text[slice(*span)]) in pointed_at
        return Markup('tabindex="0" aria-pressed="{}" {}').format(
            str(is_chosen).lower(), action("point", document, *span)
        )

    return Layout(parsed.text, tags, choosable if state.is_pointing else None).blocks(
        surroundings.blocks_in(parsed, shown)
    )
