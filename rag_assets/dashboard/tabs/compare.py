"""The Compare tab: one question through every served chunker, side by side."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

import streamlit as st
from markupsafe import Markup

from rag_assets.dashboard.rendering.markup import aside, next_step, rendered
from rag_assets.dashboard.tabs.search_options import chosen_filter, filter_menu, options_menu
from rag_assets.dashboard.visit import Visit
from rag_runtime import Index, Passage

PASSAGES = 3


def compare_tab(visit: Visit) -> None:
    index = visit.index
    if len(index.manifest.contents.chunkers) < 2:
        return next_step("Only one chunker is served. To compare them all:", "rag index --chunker all", visit.store)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        question = st.text_input("Question to compare on", key="compared", persist_state="session")
        filter_menu(visit)
        options = options_menu(index, "Compare", PASSAGES, has_chunker=False)
    options["where"] = chosen_filter()
    if not question:
        return aside("See what each chunker retrieves for the same question, and which text they share.")

    def search_each(pinned: Index) -> dict[str, list[Passage]]:
        return {name: pinned.search(question, chunker=name, **options) for name in pinned.manifest.contents.chunkers}

    st.html(side_by_side(index.with_release(search_each)))


def side_by_side(found: Mapping[str, Sequence[Passage]]) -> str:
    # One chunker's passages never overlap, so this counts the chunkers that retrieved each character.
    finders = Counter(
        (one.document, at) for passages in found.values() for one in passages for at in range(one.start, one.end)
    )
    kinds = {1: "", len(found): "all"}
    columns = []
    for chunker, passages in found.items():
        marks = [[kinds.get(finders[one.document, at], "some") for at in range(one.start, one.end)] for one in passages]
        columns.append(
            {
                "chunker": chunker,
                "size": sum(map(len, marks)),
                "shared": sum(bool(mark) for own in marks for mark in own),
                "passages": [(one, _marked(one.text, own)) for one, own in zip(passages, marks, strict=True)],
            }
        )
    return rendered("comparison", columns=columns)


def _marked(text: str, classes: Sequence[str]) -> Markup:
    """Takes a CSS class for each character, or "" to leave it unmarked."""
    html = Markup()
    for name, run in groupby(zip(classes, text, strict=True), key=lambda pair: pair[0]):
        piece = "".join(character for _, character in run)
        html += Markup('<mark class="{}">{}</mark>').format(name, piece) if name else piece
    return html
