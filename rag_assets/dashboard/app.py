"""The script that Streamlit runs for each visit."""

from pathlib import Path

import streamlit as st

from rag_assets.dashboard import markup
from rag_assets.dashboard.ask_tab import ask_tab
from rag_assets.dashboard.compare_tab import compare_tab
from rag_assets.dashboard.evaluation_tab import evaluation_tab, read_report
from rag_assets.dashboard.sidebar import sidebar
from rag_runtime import Index, RagError, Settings
from rag_runtime.store.reader import Store

POLL_SECONDS = 3


@st.cache_resource(show_spinner=False)
def _open(store: str) -> Index:
    return Index.open(store)


def _version(store: Store) -> int | str:
    """Changes with each release and each report."""
    try:
        return hash((str(store.pointer()), read_report(store)))
    except RagError as error:
        return str(error)


@st.fragment(run_every=POLL_SECONDS)
def _follow(store: Store, shown: int | str) -> None:
    if _version(store) != shown:
        st.rerun()


def main() -> None:
    st.set_page_config("Ask your documents", "📄", layout="wide", initial_sidebar_state=270)
    st.html(Path(markup.__file__).with_name("style.css"))
    store = Store(Settings.load().store)
    with st.sidebar:
        st.html('<div class="rag-brand">Ask your documents</div>')
        _follow(store, _version(store))
    ask, compare, evaluation = st.tabs(["Ask", "Compare", "Evaluation"])
    try:
        if store.pointer() is None:
            for tab in (ask, compare):
                tab.html(markup.next_step("Nothing is indexed yet. Index a folder:", "rag index FOLDER", store))
        else:
            index = _open(str(store))
            with st.sidebar:
                sidebar(index)
            with ask:
                ask_tab(index)
            with compare:
                compare_tab(index, store)
    except RagError as error:
        for tab in (ask, compare):
            tab.html(markup.notice(str(error), "error"))
    with evaluation:
        evaluation_tab(store)


if __name__ == "__main__":
    main()
