"""The `models` stage: puts the embedder and the reranker into the store."""

from pathlib import Path

from rag_assets.indexing.build import Build
from rag_assets.indexing.fingerprints import fingerprint
from rag_assets.indexing.lock import require_held
from rag_assets.indexing.state import WorkState, read_state
from rag_assets.indexing.writer import Writer
from rag_assets.models.cache import converted, source_key
from rag_assets.models.catalogues import FLASHRANK
from rag_assets.models.conversion import Role
from rag_assets.settings import NO_RERANKER
from rag_runtime.errors import RagError
from rag_runtime.inference.session import TOKENIZER, WEIGHTS, execution_providers
from rag_runtime.store.manifest import ModelCard
from rag_runtime.store.reader import MODELS


def fetch_models(build: Build) -> None:
    """Does all that can fail for want of a model, and leaves the store untouched."""
    execution_providers(build.run.device)
    state = read_state(build.store)
    for role, name in _wanted(build).items():
        if build.request.rebuild or not _stored(build, state, role):
            converted(name, role, build.settings.precision)


def update_models(build: Build, writer: Writer) -> int:
    """Returns how many models it copied in."""
    models, copied = {}, 0
    for role, name in _wanted(build).items():
        card = None if build.request.rebuild else _stored(build, writer.state, role)
        if card is None:
            card, folder = converted(name, role, build.settings.precision)
            card = _with_prefixes(build, role, card).model_copy(update={"source": _source(build, role)})
            for file in (TOKENIZER, WEIGHTS):
                require_held(build.store)
                build.store.files.write(f"{MODELS}/{card.fingerprint}/{file}", (folder / file).read_bytes())
            copied += 1
        models[str(role)] = card
    writer.state.models = models
    writer.save()
    return copied


def current_card(build: Build, writer: Writer, role: Role) -> ModelCard:
    card = _stored(build, writer.state, role)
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
    return {role: name for role, name in names.items() if (role, name) != ("reranker", NO_RERANKER)}


def _source(build: Build, role: Role) -> str:
    prefixes = (build.settings.query_prefix, build.settings.document_prefix) if role == "embedder" else None
    return fingerprint(source_key(_wanted(build)[role], role, build.settings.precision), prefixes)


def _stored(build: Build, state: WorkState, role: Role) -> ModelCard | None:
    """The store's own copy serves on a machine that has neither the hub nor the model's folder."""
    name, source = _wanted(build)[role], _source(build, role)
    candidates = [state.models.get(role), getattr(build.served.contents, role) if build.served else None]
    if build.request.as_served:
        del candidates[0]
    folder = Path(name.removeprefix(FLASHRANK))
    folder_is_gone = folder.is_absolute() and not folder.exists()
    for card in filter(None, candidates):
        is_whole = all(build.store.files.exists(f"{MODELS}/{card.fingerprint}/{file}") for file in (TOKENIZER, WEIGHTS))
        if is_whole and (card.source == source or (card.name == name and (folder_is_gone or build.request.as_served))):
            return card
    return None


def _with_prefixes(build: Build, role: Role, card: ModelCard) -> ModelCard:
    given = {name: getattr(build.settings, name) for name in ("query_prefix", "document_prefix") if role == "embedder"}
    card = card.model_copy(update={name: prefix for name, prefix in given.items() if prefix is not None})
    return card.model_copy(update={"fingerprint": fingerprint(card.model_dump(exclude={"name", "source"}))})
