"""The question and its search options, for the Ask and Compare tabs."""

from dataclasses import dataclass

import streamlit as st

from rag_assets.conditions import parse_conditions
from rag_runtime import Index
from rag_runtime.index import SearchOptions
from rag_runtime.strategies import RERANK, RETRIEVERS

MOST_PASSAGES = 50
SUGGESTIONS_PER_FIELD = 200


@dataclass(frozen=True)
class Asked:
    question: str
    k: int
    chunker: str | None
    retriever: str
    conditions: list[str]

    def options(self) -> SearchOptions:
        return {"chunker": self.chunker, "retriever": self.retriever, "where": parse_conditions(self.conditions)}


def question_form(index: Index, action: str, *, passages: int, choose_chunker: bool) -> Asked | None:
    """None unless the form has just been sent."""
    release, settings = index.manifest, index.settings
    contents = release.contents
    retrievers = [name for name in RETRIEVERS if contents.reranker or not name.endswith(RERANK)]
    with st.form(action, border=False):
        field, button = st.columns([7, 1])
        question = field.text_input("Question", placeholder="Ask a question", label_visibility="collapsed")
        sent = button.form_submit_button(action, type="primary", width="stretch")
        columns = iter(st.columns([3, 4, 2, 6] if choose_chunker else [4, 2, 9]))
        chunker = None
        if choose_chunker:
            with next(columns):
                chunker = _choice("Chunker", list(contents.chunkers), settings.chunker or contents.chunker)
        with next(columns):
            retriever = _choice("Retriever", retrievers, settings.retriever or contents.retriever)
        k = next(columns).number_input("Passages", 1, max(MOST_PASSAGES, passages), passages)
        conditions = next(columns).multiselect(
            "Filter",
            _suggested_conditions(index, release.id),
            key=f"{action} filter",
            placeholder="All documents",
            accept_new_options=True,
            help="Choose or type conditions: `FIELD=VALUE`, or with `>=`, `<=`, `>`, `<` or `^=` (starts with).",
        )
    return Asked(question, k, chunker, retriever, conditions) if sent else None


def _choice(label: str, names: list[str], default: str) -> str:
    return st.selectbox(label, names, names.index(default) if default in names else 0)


@st.cache_data(max_entries=2, show_spinner=False)
def _suggested_conditions(_index: Index, release: str) -> list[str]:
    documents, conditions = _index.documents(), []
    for field in ("format", "folder", "path"):
        stored = (document.metadata.get(field) for document in documents)
        values = {str(one) for value in stored if value for one in (value if isinstance(value, list) else [value])}
        conditions += [f"{field}={value}" for value in sorted(values)[:SUGGESTIONS_PER_FIELD]]
    return conditions
