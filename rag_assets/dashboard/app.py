"""The script that Streamlit runs for each visit, and again after each thing that the visitor does."""

import threading
from contextlib import suppress

import streamlit as st

from rag_assets.dashboard.actions import listen
from rag_assets.dashboard.reading.drawer import drawer
from rag_assets.dashboard.rendering.markup import STYLE, aside, errors_shown, next_step, show
from rag_assets.dashboard.signing_in import account, sign_in_form, visitor
from rag_assets.dashboard.tabs.ask import ask_tab
from rag_assets.dashboard.tabs.compare import compare_tab
from rag_assets.dashboard.tabs.documents import documents_tab
from rag_assets.dashboard.tabs.evaluation import evaluation_tab, report_is_open_to
from rag_assets.dashboard.visit import Visit
from rag_assets.evaluation.report.files import DATA
from rag_runtime import Index, RagError, Settings
from rag_runtime.server.identity.caller import Caller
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
    """Returns a value that changes with each release and each report, and when the visitor's token ends."""
    try:
        return hash((str(store.pointer()), store.files.read(DATA), repr(visitor(store))))
    except RagError as error:
        return str(error)


@st.fragment(run_every=POLL_SECONDS)
def _follow(store: Store, shown: int | str) -> None:
    if _version(store) != shown:
        st.rerun()


def _visit(store: Store, caller: Caller) -> Visit | None:
    if "visit" not in st.session_state and store.pointer():
        st.session_state["visit"] = Visit(caller.part_of(_open(str(store))), store)
    return st.session_state.get("visit")


def _forget_another_visitor(caller: Caller | None) -> None:
    if st.session_state.setdefault("caller", caller) != caller:
        token = st.session_state.get("token", "")
        st.session_state.clear()
        st.session_state.update(caller=caller, token=token)


def main() -> None:
    st.set_page_config("Ask your documents", "📄", layout="wide", initial_sidebar_state=250)
    st.html(STYLE)
    store = Store(Settings.load().store)
    with errors_shown():
        caller = visitor(store)
        _forget_another_visitor(caller if isinstance(caller, Caller) else None)
        if isinstance(caller, Caller):
            return _page(store, caller)
        st.header("Sign in to ask your documents", anchor=False)
        sign_in_form(str(caller))


def _page(store: Store, caller: Caller) -> None:
    visit = None
    with st.sidebar, errors_shown():
        st.html('<div class="rag-brand">Ask your documents</div>')
        _follow(store, _version(store))
        account(store, caller)
        if visit := _visit(store, caller):
            show("sidebar", release=visit.index.manifest, llm=visit.index.settings.llm)
    *tabs, evaluation = st.tabs([*TABS, "Evaluation"], key="tab", on_change="rerun")
    with st.container(key="overlays"), errors_shown():  # before the tab, which may wait for an answer
        if visit:
            listen(visit)
            drawer(visit)
    for tab, content in zip(tabs, TABS.values(), strict=True):
        with tab, errors_shown():
            if tab.open and (visit := _visit(store, caller)):
                content(visit)
            elif tab.open:
                next_step("Nothing is indexed yet. Index a folder:", "rag index FOLDER", store)
    with evaluation, errors_shown():
        if evaluation.open and _may_read_reports(store, caller):
            evaluation_tab(store)
        elif evaluation.open:
            aside("The reports quote every document, so they are shown only to those who may read all.")


def _may_read_reports(store: Store, caller: Caller) -> bool:
    """Goes by the release that the report was measured on too, which may hold documents that are not served."""
    if caller.reads_all:
        return True
    visit = _visit(store, caller)
    return not (visit and visit.index.restricted_to is not None) and report_is_open_to(store, caller.names)


if __name__ == "__main__":
    main()
