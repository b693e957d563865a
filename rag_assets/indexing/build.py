"""Works out what one run is to build: flags beat the environment, which beats what the store remembers."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rag_assets.indexing.lock import require_own_folder
from rag_assets.indexing.recovery import last_served
from rag_assets.indexing.state import read_state
from rag_assets.models.catalogues import FLASHRANK
from rag_assets.settings import NO_RERANKER, BuildSettings, RunSettings
from rag_runtime.errors import RagError, StoreReadError
from rag_runtime.store.location import require_utf8
from rag_runtime.store.manifest import MODEL_ROLES, Release
from rag_runtime.store.reader import Store
from rag_runtime.strategies import CHUNKERS, DEFAULT_CHUNKER, RERANK


@dataclass(frozen=True)
class Request:
    """What the command line or the launchpad asks for."""

    store: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # by their names in BuildSettings
    rebuild: bool = False
    replace: bool = False
    unattended: bool = False  # by the schedule or the sensor
    force: bool = False  # past the gate
    as_served: bool = False  # with the served release's settings and models, whatever else is given
    threshold: float | None = None  # a fitted refusal threshold to publish


@dataclass(frozen=True)
class Build:
    request: Request
    store: Store
    settings: BuildSettings
    run: RunSettings
    served: Release | None
    known_folder: str | None
    given: dict[str, Any]  # the settings that came from flags or the environment
    overrides: list[str]  # those of them that differ from what the store remembers, in words

    @property
    def folder(self) -> Path:
        return Path(self.settings.docs)


def plan(request: Request) -> Build:
    run = RunSettings.load(store=request.store)
    store = Store(run.store)
    require_own_folder(store)
    try:
        served = last_served(store)
    except StoreReadError:
        if not request.rebuild:
            raise
        served = None
    state = read_state(store)
    remembered: dict[str, Any] = {}
    if served:
        remembered = served.contents.settings
    elif state.last_run:
        remembered = state.last_run.settings
    elif state.listing:
        remembered = {"docs": state.listing.folder}

    if docs := request.settings.get("docs") or os.environ.get("RAG_DOCS"):
        require_utf8(docs, "documents folder")
    given = BuildSettings.load(**request.settings).model_dump(mode="json", exclude_unset=True)
    given |= {name: _model_name(given[name]) for name in MODEL_ROLES if given.get(name)}
    if "docs" in given:
        given["docs"] = _absolute(given["docs"])
    values = BuildSettings.model_construct().model_dump(mode="json")
    values |= {
        "precision": "fp32" if run.device == "cuda" else "int8"
    } | remembered  # a GPU has no kernels for most of int8
    if given.get("embedder", values["embedder"]) != values["embedder"]:
        values |= {"query_prefix": None, "document_prefix": None}  # they were for the other model
    values |= given
    values["docs"] = _absolute(values["docs"])
    require_utf8(values["docs"], "documents folder")
    _reconcile_chunkers(values, given)
    _reconcile_reranker(values, given, remembered)
    settings = BuildSettings.load(**values)
    if settings.chunk_overlap >= settings.chunk_size:
        raise RagError(
            f"Invalid setting. RAG_CHUNK_OVERLAP ({settings.chunk_overlap}) must be less than "
            f"RAG_CHUNK_SIZE ({settings.chunk_size})."
        )
    if settings.retriever.startswith("splade") and not settings.splade:
        raise RagError("RAG_RETRIEVER asks for splade, but no model is set for it. Set RAG_SPLADE.")
    overrides = [
        f"{name} is now {_shown(value)}; the store had {_shown(remembered[name])}."
        for name, value in values.items()
        if name in remembered and value != remembered[name]
    ]
    given = {name: values[name] for name in given}
    if request.as_served and served:
        settings, overrides = settings.model_copy(update=_as_fields(remembered | {"docs": settings.docs})), []
    return Build(request, store, settings, run, served, remembered.get("docs"), given, overrides)


def _as_fields(values: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}


def _reconcile_chunkers(values: dict[str, Any], given: dict[str, Any]) -> None:
    """The default chunker is always among those served."""
    served = set(values["chunkers"])
    if served and values["chunker"] not in served:
        if "chunkers" in given:
            values["chunker"] = DEFAULT_CHUNKER if DEFAULT_CHUNKER in served else values["chunkers"][0]
        served.add(values["chunker"])
    values["chunkers"] = [name for name in CHUNKERS if name in served]


def _reconcile_reranker(values: dict[str, Any], given: dict[str, Any], remembered: dict[str, Any]) -> None:
    plain = values["retriever"].removesuffix(RERANK)
    if values["reranker"] == NO_RERANKER:
        if given.get("retriever", plain) != plain:
            raise RagError(
                f"RAG_RETRIEVER asks for {RERANK}, but there is no reranker. Set RAG_RERANKER, or drop {RERANK}."
            )
        values["retriever"] = plain
    elif remembered.get("reranker") == NO_RERANKER and "retriever" not in given:
        values["retriever"] = plain + RERANK


def _model_name(name: str) -> str:
    if name.startswith(FLASHRANK):
        return FLASHRANK + _model_name(name.removeprefix(FLASHRANK))
    is_folder = name.startswith((".", "~", "/")) or (name != NO_RERANKER and Path(name).is_dir())
    return _absolute(name) if is_folder else name


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().resolve())


def _shown(value: Any) -> str:
    return (", ".join(value) or "unset") if isinstance(value, list) else "unset" if value is None else str(value)
