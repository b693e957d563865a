"""The Documents tab: what is indexed, warned about and failed."""

import math
import unicodedata

import streamlit as st

from rag_assets.browsing.inventory import tally
from rag_assets.dashboard.rendering.markup import aside, counted, show
from rag_assets.dashboard.visit import Visit

FILES_A_PAGE = 50
_STATES = ("failed", "warned", "indexed")  # what needs attention comes first


def documents_tab(visit: Visit) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        words = st.text_input(
            "Search the documents",
            placeholder="A name, a title or a reason",
            type="search",
            live=True,
            key="file search",
            persist_state="session",
        )
        states = st.pills("Show only", _STATES, selection_mode="multi", format_func=str.capitalize)
    wanted = _folded(words).split()
    files = [file for file in visit.files if not states or file.state in states]
    if wanted:
        texts = (_folded(" ".join([file.document, file.title, *file.reasons])) for file in files)
        files = [file for file, text in zip(files, texts, strict=True) if all(word in text for word in wanted)]
    files.sort(key=lambda file: _STATES.index(file.state))
    aside(f"{tally(visit.files)}." + f" Showing {counted(len(files), 'file')}." * bool(wanted or states))
    pages = math.ceil(len(files) / FILES_A_PAGE)
    page = st.pagination(pages, key=f"page of {len(files)}") if pages > 1 else 1
    show("documents", files=files[(page - 1) * FILES_A_PAGE : page * FILES_A_PAGE])


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
