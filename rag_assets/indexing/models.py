"""The `models` stage: puts the embedder, the reranker and any other models into the store."""

from collections.abc import Collection
from pathlib import Path

from rag_assets import progress
from rag_assets.indexing.build import Build
from rag_assets.indexing.fingerprints import fingerprint, model_fingerprint
from rag_assets.indexing.lock import require_held
from rag_assets.indexing.own_files import model_folder
from rag_assets.indexing.state import WorkState, read_state
from rag_assets.indexing.writer import Writer
from rag_assets.models.cache import converted, file_digests, source_key
from rag_assets.models.catalogues import FLASHRANK
from rag_assets.models.conversion import Role
from rag_assets.settings import DEFAULT_VERIFIER, NO_RERANKER, NO_VERIFIER
from rag_runtime.errors import RagError
from rag_runtime.inference.session import execution_providers
from rag_runtime.store.manifest import ModelCard


def fetch_models(build: Build) -> None:
    """Does all that can fail for want of a model, and leaves the store untouched."""
    execution_providers(build.run.device)
    state = read_state(build.store)
    for role, name in _wanted(build).items():
        if not _is_optional(build, role) and (build.request.rebuild or not _stored(build, state, role)):
            converted(name, role, build.settings.precision)


def update_models(build: Build, writer: Writer) -> int:
    """Returns how many models it copied in."""
    models, copied = {}, 0
    for role, name in _wanted(build).items():
        card = None if build.request.rebuild else _stored(build, writer.state, role, writer.damaged)
        if card is None:
            try:
                card, folder = converted(name, role, build.settings.precision)
            except RagError as error:
                if not _is_optional(build, role):
                    raise
                progress.note(f"{error} Until then, claims are checked by their words and numbers alone.")
                continue
            card = _as_stored(build, role, card, folder)
            for file in card.files:
                require_held(build.store)
                build.store.files.write(f"{model_folder(card)}/{file}", (folder / file).read_bytes())
            writer.damaged.pop(model_folder(card), None)
            copied += 1
        models[str(role)] = card
    writer.state.models = models
    writer.save()
    return copied


def current_verifier(build: Build, writer: Writer) -> ModelCard | None:
    if "verifier" not in _wanted(build):
        return None
    if _is_optional(build, "verifier"):
        return _stored(build, writer.state, "verifier", writer.damaged)
    return current_card(build, writer, "verifier")


def lacks_verifier(build: Build) -> bool:
    return "verifier" in _wanted(build) and not (build.served and build.served.contents.verifier)


def current_card(build: Build, writer: Writer, role: Role) -> ModelCard:
    card = _stored(build, writer.state, role, writer.damaged)
    if card is None:
        raise RagError(f"The store does not hold the {role} {_wanted(build)[role]} yet. Materialise `models` first.")
    return card


def recipe_key(build: Build) -> str:
    """Of the settings and the models, without loading any."""
    return fingerprint(build.settings.model_dump(mode="json"), [_source(build, role) for role in _wanted(build)])


def _wanted(build: Build) -> dict[Role, str]:
    names: dict[Role, str] = {"embedder": build.settings.embedder, "reranker": build.settings.reranker}
    if build.settings.splade:
        names["splade"] = build.settings.splade
    has_use = build.run.llm or (build.served and build.served.contents.verifier)
    if (verifier := build.settings.verifier or (DEFAULT_VERIFIER if has_use else NO_VERIFIER)) != NO_VERIFIER:
        names["verifier"] = verifier
    return {role: name for role, name in names.items() if (role, name) != ("reranker", NO_RERANKER)}


def _is_optional(build: Build, role: Role) -> bool:
    """A verifier that nobody named must not stop the indexing on a machine that cannot download it."""
    return role == "verifier" and build.settings.verifier is None


def _source(build: Build, role: Role) -> str:
    prefixes = (build.settings.query_prefix, build.settings.document_prefix) if role == "embedder" else None
    return fingerprint(source_key(_wanted(build)[role], role, build.settings.precision), prefixes)


def _stored(build: Build, state: WorkState, role: Role, damaged: Collection[str] = ()) -> ModelCard | None:
    """The store's own copy serves on a machine that has neither the hub nor the model's folder."""
    name, source = _wanted(build)[role], _source(build, role)
    candidates = [state.models.get(role), getattr(build.served.contents, role) if build.served else None]
    if build.request.as_served:
        del candidates[0]
    folder = Path(name.removeprefix(FLASHRANK))
    folder_is_gone = folder.is_absolute() and not folder.exists()
    for card in filter(None, candidates):
        place = model_folder(card)
        is_whole = place not in damaged and all(build.store.files.exists(f"{place}/{file}") for file in card.files)
        if is_whole and (card.source == source or (card.name == name and (folder_is_gone or build.request.as_served))):
            return card
    return None


def _as_stored(build: Build, role: Role, card: ModelCard, folder: Path) -> ModelCard:
    given = {name: getattr(build.settings, name) for name in ("query_prefix", "document_prefix") if role == "embedder"}
    card = card.model_copy(update={name: prefix for name, prefix in given.items() if prefix is not None})
    identity = model_fingerprint(card, file_digests(card, folder))
    return card.model_copy(update={"fingerprint": identity, "source": _source(build, role)})
