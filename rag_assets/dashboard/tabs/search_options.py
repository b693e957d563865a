"""The filter and the options of a search, for the Ask and Compare tabs."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

import streamlit as st

from rag_assets.conditions import parse_conditions
from rag_assets.dashboard.visit import Visit
from rag_runtime import Index
from rag_runtime.file_names import printable
from rag_runtime.retrieval.filters import Where
from rag_runtime.strategies import RERANK, RETRIEVERS

MOST_PASSAGES = 50
NAMES_SHOWN = 3
_FILTERS = ("Folders", "Documents", "Formats", "Conditions")
_SIGNS = {"in": "=", "under": "=", "prefix": "^=", "gte": ">=", "lte": "<=", "gt": ">", "lt": "<"}


def filter_menu(visit: Visit) -> None:
    """Offers every folder, document and format. The choices hold in both tabs."""
    indexed = [file for file in visit.files if file.state != "failed"]
    folders = {file.metadata["folder"] for file in indexed} - {""}
    paths = map(PurePosixPath, map(str, folders))
    choices = {
        "Folders": sorted({str(one) for path in paths for one in (path, *path.parents[:-1])}),
        "Documents": [file.document for file in indexed],
        "Formats": sorted({str(file.metadata["format"]) for file in indexed}),
    }
    chosen = sum(len(st.session_state.get(name, ())) for name in _FILTERS)
    with st.popover(
        f"Filter ({chosen})" if chosen else "Filter", type="primary" if chosen else "secondary", key="filter"
    ):
        for name, options in choices.items():
            # A choice outlives its document, since dropping it would widen the search unasked.
            options = list(dict.fromkeys([*options, *st.session_state.get(name, ())]))
            st.multiselect(
                name,
                options,
                format_func=printable,
                key=name,
                placeholder="All",
                filter_mode="contains",
                select_all=False,
                persist_state="session",
            )
        st.multiselect(
            "Conditions",
            [],
            key="Conditions",
            placeholder="Such as year>=2024",
            accept_new_options=True,
            persist_state="session",
            help="`FIELD=VALUE`, or with `>=`, `<=`, `>`, `<` or `^=` (starts with).",
        )


def chosen_filter() -> Where | None:
    """Returns the filter. Folders and documents add up, and a folder includes those under it."""
    folders, documents, formats, conditions = (st.session_state.get(name, []) for name in _FILTERS)
    where = parse_conditions([*conditions, *(f"format={name}" for name in formats)]) or {}
    if folders or documents:
        where["path"] = where.get("path", {}) | {"under": [*folders, *documents]}
    return where or None


def described(where: Where | None) -> str:
    def listed(values: Sequence[str]) -> str:
        return ", ".join(values[:NAMES_SHOWN]) + f" and {len(values) - NAMES_SHOWN} more" * (len(values) > NAMES_SHOWN)

    return printable(
        "; ".join(
            ("" if test == "under" else f"{field} {_SIGNS[test]} ")
            + listed(value if isinstance(value, list) else [value])
            for field, tests in (where or {}).items()
            for test, value in tests.items()
        )
    )


def options_menu(index: Index, tab: str, passages: int, *, has_chunker: bool) -> dict[str, Any]:
    """Returns `k`, `retriever` and `chunker`. A name that is left on its default follows the release."""
    contents = index.manifest.contents
    retrievers = [
        name
        for name, one in RETRIEVERS.items()
        if (contents.reranker or not name.endswith(RERANK)) and (contents.splade or not one.needs_splade)
    ]
    choices = {"chunker": list(contents.chunkers)} if has_chunker else {}
    options: dict[str, Any] = {}
    with st.popover("Options", key=f"{tab} options"):
        for name, names in (choices | {"retriever": retrievers}).items():
            default = getattr(index.settings, name) or getattr(contents, name)
            options[name] = st.selectbox(
                name.capitalize(), names, None, key=f"{tab} {name}", placeholder=default, persist_state="session"
            )
        most = max(MOST_PASSAGES, passages)
        options["k"] = st.number_input("Passages", 1, most, passages, key=f"{tab} passages", persist_state="session")
    return options
