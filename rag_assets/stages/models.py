"""The `models` stage: puts the embedder, the reranker and any other models into the store."""

from collections.abc import Collection
from pathlib import Path
from typing import get_args

from rag_assets import progress
from rag_assets.fingerprints import fingerprint, model_fingerprint
from rag_assets.models.cache import converted, file_digests, source_key
from rag_assets.models.catalogues import FLASHRANK
from rag_assets.models.conversion import Role
from rag_assets.settings import DEFAULT_VERIFIER, NO_MODEL, BuildSettings
from rag_assets.writing.locks.holding import require_held
from rag_assets.writing.own_files import model_folder
from rag_assets.writing.state import WorkState, read_state
from rag_assets.writing.writer import Writer
from rag_runtime.errors import RagError
from rag_runtime.store.manifest import ModelCard, Release
from rag_runtime.store.reader import Store


def fetch_models(store: Store, served: Release | None, settings: BuildSettings, *, rebuild: bool) -> None:
    """Does all that can fail for want of a model, and leaves the store untouched."""
    state = read_state(store)
    for role, name in _named(settings).items():
        if rebuild or not _stored(store, served, state, settings, role):
            converted(name, role, settings.precision)


def update_models(
    writer: Writer, settings: BuildSettings, *, rebuild: bool = False, has_llm: bool = False, as_served: bool = False
) -> int:
    """Puts the embedder and the other models into the store as ONNX files, and returns how many it copied in."""
    wanted, models, copied = _named(settings), {}, 0
    if settings.verifier is None and (has_llm or (writer.served and writer.served.contents.verifier)):
        wanted["verifier"] = DEFAULT_VERIFIER
    writer.state.keeps_served_models = as_served
    for role, name in wanted.items():
        card = None if rebuild else _sound_card(writer, settings, role)
        if card is None:
            try:
                card, folder = converted(name, role, settings.precision)
            except RagError as error:
                if role in _named(settings):
                    raise
                # A verifier that nobody named must not stop the indexing on a machine that cannot download it.
                progress.note(f"{error} Until then, claims are checked by their words and numbers alone.")
                continue
            card = _as_stored(settings, role, card, folder)
            for file in card.files:
                require_held(writer.store)
                writer.store.files.write(f"{model_folder(card)}/{file}", (folder / file).read_bytes())
            writer.damaged.pop(model_folder(card), None)
            copied += 1
        models[str(role)] = card
    writer.state.models = models
    writer.save()
    return copied


def current_models(writer: Writer, settings: BuildSettings) -> dict[str, ModelCard]:
    """Returns the store's card for each model that the settings name, and raises if one is not there."""
    cards, named = dict[str, ModelCard](), _named(settings)
    for role in [*named, "verifier"] if settings.verifier is None else named:
        if card := _sound_card(writer, settings, role):
            cards[role] = card
        elif role in named:
            raise RagError(
                f"The store does not hold the {role} {getattr(settings, role)} yet. Materialise `models` first."
            )
    return cards


def recipe_key(settings: BuildSettings) -> str:
    """Returns a fingerprint of the settings and of the models that they name, without loading any."""
    return fingerprint(settings.model_dump(mode="json"), [_source(settings, role) for role in _named(settings)])


def _named(settings: BuildSettings) -> dict[Role, str]:
    return {role: name for role in get_args(Role) if (name := getattr(settings, role)) not in (None, NO_MODEL)}


def _source(settings: BuildSettings, role: Role) -> str:
    prefixes = (settings.query_prefix, settings.document_prefix) if role == "embedder" else None
    return fingerprint(source_key(getattr(settings, role) or DEFAULT_VERIFIER, role, settings.precision), prefixes)


def _sound_card(writer: Writer, settings: BuildSettings, role: Role) -> ModelCard | None:
    return _stored(writer.store, writer.served, writer.state, settings, role, writer.damaged)


def _stored(
    store: Store,
    served: Release | None,
    state: WorkState,
    settings: BuildSettings,
    role: Role,
    damaged: Collection[str] = (),
) -> ModelCard | None:
    """Finds the store's own copy, which serves on a machine that has neither the hub nor the model's folder."""
    name, source = getattr(settings, role) or DEFAULT_VERIFIER, _source(settings, role)
    candidates = [state.models.get(role), getattr(served.contents, role) if served else None]
    folder = Path(name.removeprefix(FLASHRANK))
    goes_by_name = state.keeps_served_models or (folder.is_absolute() and not folder.exists())
    for card in filter(None, reversed(candidates) if state.keeps_served_models else candidates):
        place = model_folder(card)
        is_whole = place not in damaged and all(store.files.exists(f"{place}/{file}") for file in card.files)
        if is_whole and (card.source == source or (card.name == name and goes_by_name)):
            return card
    return None


def _as_stored(settings: BuildSettings, role: Role, card: ModelCard, folder: Path) -> ModelCard:
    given = {name: getattr(settings, name) for name in ("query_prefix", "document_prefix") if role == "embedder"}
    card = card.model_copy(update={name: prefix for name, prefix in given.items() if prefix is not None})
    identity = model_fingerprint(card, file_digests(card, folder))
    return card.model_copy(update={"fingerprint": identity, "source": _source(settings, role)})
