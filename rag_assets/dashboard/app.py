"""The script that Streamlit runs for each visit, and again after each thing that the visitor does."""

import threading
from contextlib import suppress

import streamlit as st

from rag_assets.dashboard.actions import listen
from rag_assets.dashboard.reading.drawer import drawer
from rag_assets.dashboard.rendering.markup import STYLE, errors_shown, next_step, show
from rag_assets.dashboard.tabs.ask import ask_tab
from rag_assets.dashboard.tabs.compare import compare_tab
from rag_assets.dashboard.tabs.documents import documents_tab
from rag_assets.dashboard.tabs.evaluation import evaluation_tab
from rag_assets.dashboard.visit import Visit
from rag_assets.evaluation.report.files import DATA
from rag_runtime import Index, RagError, Settings
from rag_runtime.store.reader import Store

POLL_SECONDS = 3
TABS = {"Ask": ask_tab, "Documents": documents_tab, "Compare": compare_tab}


@st.cache_resource(show_spinner=False)
def _open(store: str) -> Index:
    def warm_up() -> None:
        with suppress(RagError):  # the first question reports it
            index.search("ready")
            index.load_models()

    index = Index.open(store)
    threading.Thread(target=warm_up, daemon=True).start()
    return index


def _version(store: Store) -> int | str:
    """Returns a value that changes with each release and each report."""
    try:
        return hash((str(store.pointer()), store.files.read(DATA)))
    except RagError as error:
        return str(error)


@st.fragment(run_every=POLL_SECONDS)
def _follow(store: Store, shown: int | str) -> None:
    if _version(store) != shown:
        st.rerun()


def _visit(store: Store) -> Visit | None:
    if "visit" not in st.session_state and store.pointer():
        st.session_state["visit"] = Visit(_open(str(store)), store)
    return st.session_state.get("visit")


def main() -> None:
    st.set_page_config("Ask your documents", "📄", layout="wide", initial_sidebar_state=250)
    st.html(STYLE)
    store, visit = Store(Settings.load().store), None
    with st.sidebar, errors_shown():
        st.html('<div class="rag-brand">Ask your documents</div>')
        _follow(store, _version(store))
        if visit := _visit(store):
            show("sidebar", release=visit.index.manifest, llm=visit.index.settings.llm)
    *tabs, evaluation = st.tabs([*TABS, "Evaluation"], key="tab", on_change="rerun")
    with st.container(key="overlays"), errors_shown():  # before the tab, which may wait for an answer
        if visit:
            listen(visit)
            drawer(visit)
    for tab, content in zip(tabs, TABS.values(), strict=True):
        with tab, errors_shown():
            if tab.open and (visit := _visit(store)):
                content(visit)
            elif tab.open:
                next_step("Nothing is indexed yet. Index a folder:", "rag index FOLDER", store)
    with evaluation, errors_shown():
        if evaluation.open:
            evaluation_tab(store)


if __name__ == "__main__":
    main()
