"""Works out what one run is to build: flags beat the environment, which beats what the store remembers."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rag_assets.chunking.chunkers import CHUNKERS, DEFAULT_CHUNKER
from rag_assets.models.catalogues import FLASHRANK
from rag_assets.parsing.tools import require_pdf_parser
from rag_assets.settings import NO_MODEL, BuildSettings, RunSettings
from rag_assets.sources.naming import as_settings, chosen_locations, name_and_location, normalised
from rag_assets.stages.models import fetch_models, recipe_key
from rag_assets.stages.removals import checked_listing
from rag_assets.writing.locks.holding import require_own_folder
from rag_assets.writing.recovery import last_served
from rag_assets.writing.state import read_state
from rag_runtime.errors import RagError, StoreReadError
from rag_runtime.inference.session import execution_providers
from rag_runtime.store.location import require_utf8
from rag_runtime.store.manifest import MODEL_ROLES, Release
from rag_runtime.store.reader import Store
from rag_runtime.strategies import RERANK, RETRIEVERS


def _switch(description: str, default: Any = False) -> Any:
    return field(default=default, metadata={"description": description})


@dataclass(frozen=True)
class Request:
    """Holds what the command line or the launchpad asks for."""

    store: str | None = _switch("The store's folder or s3:// URL.", None)
    settings: dict[str, Any] = field(default_factory=dict)  # by their names in BuildSettings
    rebuild: bool = _switch("Redo the chosen assets, whatever their fingerprints say.")
    replace: bool = _switch("Accept another folder, or the loss of most documents.")
    unattended: bool = _switch("Leave a rollback in place, and do not retry settings that the gate kept back.")
    force: bool = _switch("Publish even if the question set shows it to be worse.")
    as_served: bool = _switch("Build with the served release's settings and models, whatever is set.")
    threshold: float | None = _switch("A refusal threshold to publish with the release.", None)
    answer_threshold: float | None = _switch("The confidence from which its replies are answered.", None)
    remove: list[str] | None = field(default=None, metadata={"description": "Sources to take out, by name."})


@dataclass(frozen=True)
class RunPlan:
    request: Request
    store: Store
    settings: BuildSettings
    run: RunSettings
    served: Release | None
    known_folder: str | None
    known_sources: dict[str, str]
    given: dict[str, Any]  # the settings that came from flags or the environment
    overrides: list[str]  # those of them that differ from what the store remembers, in words


def plan(request: Request) -> RunPlan:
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
        remembered = as_settings(state.listing.sources or {"": state.listing.folder})
    if state.last_run and (remembered.get("sources") or state.last_run.settings.get("sources")):
        remembered = remembered | {
            name: state.last_run.settings.get(name, []) for name in ("docs", "sources")
        }  # a rollback keeps them
    if remembered.get("encodings") == ["cp1252"]:  # stores of the first release hold this without anyone's asking
        remembered = remembered | {"encodings": []}

    if docs := request.settings.get("docs") or os.environ.get("RAG_DOCS"):
        require_utf8(docs, "documents folder")
    given = BuildSettings.load(**request.settings).model_dump(mode="json", exclude_unset=True)
    given |= {name: _model_name(given[name]) for name in MODEL_ROLES if given.get(name)}
    given = {name: value for name, value in given.items() if value or name != "sources"}
    given |= _sources(request, given, remembered, is_settled=bool(served or state.last_run))
    values = BuildSettings.model_construct().model_dump(mode="json")
    values |= {
        "precision": "fp32" if run.device == "cuda" else "int8"
    } | remembered  # a GPU has no kernels for most of int8
    if given.get("embedder", values["embedder"]) != values["embedder"]:
        values |= {"query_prefix": None, "document_prefix": None}  # they were for the other model
    values |= given
    values["docs"] = normalised(values["docs"])
    _reconcile_chunkers(values, given)
    extra = set(state.requested).intersection(CHUNKERS) - {values["chunker"], *values["chunkers"]}
    if extra and "chunkers" not in given:
        values["chunkers"] = [name for name in CHUNKERS if name in {values["chunker"], *values["chunkers"], *extra}]
    _reconcile_reranker(values, given, remembered)
    settings = BuildSettings.load(**values)
    if settings.chunk_overlap >= settings.chunk_size:
        raise RagError(
            f"Invalid setting. RAG_CHUNK_OVERLAP ({settings.chunk_overlap}) must be less than "
            f"RAG_CHUNK_SIZE ({settings.chunk_size})."
        )
    if RETRIEVERS[settings.retriever].needs_splade and not settings.splade:
        raise RagError("RAG_RETRIEVER asks for splade, but no model is set for it. Set RAG_SPLADE.")
    overrides = [
        f"{name} is now {_shown(value)}; the store had {_shown(remembered[name])}."
        for name, value in values.items()
        if name in remembered and value != remembered[name] and not (name == "docs" and settings.sources)
    ]
    given = {name: values[name] for name in given}
    if served and (request.as_served or (request.unattended and state.rejected == recipe_key(settings))):
        request = replace(request, as_served=True)
        settings, overrides = (
            settings.model_copy(update=_as_fields(remembered | settings.model_dump(include={"docs", "sources"}))),
            [],
        )
    return RunPlan(
        request,
        store,
        settings,
        run,
        served,
        remembered.get("docs"),
        BuildSettings.model_construct(**remembered).named_sources,
        given,
        overrides,
    )


def _sources(
    request: Request, given: dict[str, Any], remembered: dict[str, Any], *, is_settled: bool
) -> dict[str, Any]:
    """Returns `docs` and `sources`, if either is to change. A first run that failed binds the next one to nothing."""
    asked = [name_and_location(source) for source in given.get("sources", ())]
    if "docs" in given and (not asked or ("docs" in request.settings and "sources" not in request.settings)):
        asked = [("", normalised(given["docs"]))]
    if not (asked or request.remove):
        return {}
    known = BuildSettings.model_construct(**remembered).locations if is_settled else {}
    locations = chosen_locations(asked, known, request.remove or (), replace=request.replace)
    return as_settings(locations) if locations else {}


def _as_fields(values: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}


def _reconcile_chunkers(values: dict[str, Any], given: dict[str, Any]) -> None:
    """Keeps the default chunker among those that are served."""
    served = set(values["chunkers"])
    if served and values["chunker"] not in served:
        if "chunkers" in given:
            values["chunker"] = DEFAULT_CHUNKER if DEFAULT_CHUNKER in served else values["chunkers"][0]
        served.add(values["chunker"])
    values["chunkers"] = [name for name in CHUNKERS if name in served]


def _reconcile_reranker(values: dict[str, Any], given: dict[str, Any], remembered: dict[str, Any]) -> None:
    plain = values["retriever"].removesuffix(RERANK)
    if values["reranker"] == NO_MODEL:
        if given.get("retriever", plain) != plain:
            raise RagError(
                f"RAG_RETRIEVER asks for {RERANK}, but there is no reranker. Set RAG_RERANKER, or drop {RERANK}."
            )
        values["retriever"] = plain
    elif remembered.get("reranker") == NO_MODEL and "retriever" not in given:
        values["retriever"] = plain + RERANK


def _model_name(name: str) -> str:
    if name.startswith(FLASHRANK):
        return FLASHRANK + _model_name(name.removeprefix(FLASHRANK))
    is_folder = name.startswith((".", "~", "/")) or (name != NO_MODEL and Path(name).is_dir())
    return _absolute(name) if is_folder else name


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().resolve())


def _shown(value: Any) -> str:
    return (", ".join(value) or "unset") if isinstance(value, list) else "unset" if value is None else str(value)


def check_before_writing(build: RunPlan) -> None:
    """Raises for a bad setting, folder or model while the store is still untouched."""
    if unknown := set(build.request.remove or ()) - build.known_sources.keys():
        raise RagError(f"The store has no source named {min(unknown)}. `rag status` lists those that it has.")
    checked_listing(build.store, build.served, build.settings, replace=build.request.replace)
    execution_providers(build.run.device)
    fetch_models(build.store, build.served, build.settings, rebuild=build.request.rebuild)
    require_pdf_parser(build.settings.pdf_parser)
