"""One question through every served chunker, side by side."""

from collections import Counter
from collections.abc import Mapping, Sequence

import streamlit as st

from rag_assets.dashboard.markup import aside, counted, errors_shown, escaped, next_step, notice, passage_text, place
from rag_assets.dashboard.question_form import Asked, question_form
from rag_runtime import Index, Passage
from rag_runtime.store.reader import Store

_LEGEND = (
    '<div class="rag-legend">Text retrieved by <mark class="all">every chunker</mark> '
    '<mark class="some">some of them</mark> <span>this one alone</span></div>'
)


@st.fragment
def compare_tab(index: Index, store: Store) -> None:
    with errors_shown():
        if len(index.manifest.contents.chunkers) < 2:
            st.html(next_step("Only one chunker is served. To compare them all:", "rag index --chunker all", store))
            return
        if asked := question_form(index, "Compare", passages=3, choose_chunker=False):
            st.session_state.pop("comparison", None)
            with st.spinner("Searching…"):
                st.session_state["comparison"] = index.with_release(
                    lambda pinned: (pinned.release, side_by_side(_search_each(pinned, asked)))
                )
        if "comparison" in st.session_state:
            release, page = st.session_state["comparison"]
            if release != index.release:
                page = (
                    notice(f"This is from release {release}. Compare again to use the one now served.", "info") + page
                )
            st.html(page)
        else:
            st.html(aside("See what each chunker retrieves for the same question, and which text they share."))


def _search_each(index: Index, asked: Asked) -> dict[str, list[Passage]]:
    options = asked.options()
    return {
        name: index.search(asked.question, asked.k, chunker=name, retriever=asked.retriever, where=options["where"])
        for name in index.manifest.contents.chunkers
    }


def side_by_side(found: Mapping[str, Sequence[Passage]]) -> str:
    # One chunker's passages never overlap, so this counts the chunkers that retrieved each character.
    finders = Counter(
        (one.document, at) for passages in found.values() for one in passages for at in range(one.start, one.end)
    )
    kinds = {1: "", len(found): "all"}
    columns = []
    for chunker, passages in found.items():
        cards, size, shared = [], 0, 0
        for rank, passage in enumerate(passages, 1):
            marks = [kinds.get(finders[passage.document, at], "some") for at in range(passage.start, passage.end)]
            size, shared = size + len(marks), shared + sum(map(bool, marks))
            heading = f'<div><span class="rag-marker">{rank}</span> {place(passage)}</div>'
            cards.append(f'<div class="rag-card">{heading}{passage_text(passage, marks)}</div>')
        summary = f"{counted(size, 'character')} · {shared / size:.0%} shared" if size else "No passage matches."
        columns.append(f'<div><div class="name">{escaped(chunker)}</div>{aside(summary)}{"".join(cards)}</div>')
    return f'{_LEGEND}<div class="rag-columns">{"".join(columns)}</div>'
