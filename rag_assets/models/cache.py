"""This machine's converted models, so that each is downloaded and converted once for all its stores."""

import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from rag_assets import progress
from rag_assets.fingerprints import fingerprint
from rag_assets.models.catalogues import FLASHRANK, adopt
from rag_assets.models.conversion import ONNX_FILES, Role, card_without_torch, convert, has_known_architecture
from rag_assets.models.graphs.checkpoints import WEIGHTS_FILE
from rag_assets.models.prefixes import prefixes
from rag_runtime.errors import RagError
from rag_runtime.inference.api.client import PREFIX
from rag_runtime.store.local_files import LocalFiles
from rag_runtime.store.manifest import ModelCard

CONVERSION_VERSION = 1  # raising it gives every store new models
GRAPH_VERSION = 2  # raising it converts models again, but only for new stores and those that are rebuilt
API_TOKENS = 512  # the smallest limit of the models in common use
_CARD = "card.json"
_SMALL_FILES = ["*.json", "*.txt", "*.model"]


def source_key(name: str, role: Role, precision: str) -> str:
    """Stands for a model without loading it. A hub name is taken to mean one model; a folder may be retrained."""
    folder = Path(name.removeprefix(FLASHRANK))
    files = sorted(path for path in folder.rglob("*") if path.is_file()) if folder.is_absolute() else []
    stamps = [(path.relative_to(folder).as_posix(), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return fingerprint(CONVERSION_VERSION, role, name, precision, stamps)


def converted(name: str, role: Role, precision: str = "int8") -> tuple[ModelCard, Path]:
    """The model's card, and the folder that holds its weights and tokenizer, if it runs on this machine."""
    if name.startswith(PREFIX):
        return _probed(name, role), Path()
    folder = user_cache_path("rag-assets") / "models" / fingerprint(GRAPH_VERSION, source_key(name, role, precision))
    with _locked(folder):
        if not _is_intact(folder):
            progress.note(f"Preparing the {role} {name}. This happens once on a machine.")
            draft = folder.with_suffix(".draft")
            try:
                _prepare(name, role, precision, draft)
                shutil.rmtree(folder, ignore_errors=True)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return ModelCard.model_validate_json((folder / _CARD).read_bytes()), folder


def _probed(name: str, role: Role) -> ModelCard:
    from rag_runtime.inference.api.models import ApiEmbedder, ApiReranker

    if role == "embedder":
        query, document = prefixes(name, {})
        return ApiEmbedder(
            ModelCard(name=name, max_tokens=API_TOKENS, query_prefix=query, document_prefix=document)
        ).probed()
    if role == "reranker":
        return ApiReranker(ModelCard(name=name, max_tokens=API_TOKENS)).probed()
    raise RagError(f"Only an embedder or a reranker can run behind an API. Set RAG_{role.upper()} to another model.")


def file_digests(card: ModelCard, folder: Path) -> list[str | None]:
    return list(map(LocalFiles(folder).sha256, card.files))


def _is_intact(folder: Path) -> bool:
    try:
        card = ModelCard.model_validate_json((folder / _CARD).read_bytes())
    except (OSError, ValueError):
        return False
    return card.fingerprint == fingerprint(file_digests(card, folder))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            yield
    except OSError as error:
        raise RagError(
            f"Cannot keep models in {folder.parent}: {error.strerror}. Set XDG_CACHE_HOME to a writable folder."
        ) from error


def _prepare(name: str, role: Role, precision: str, draft: Path) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    folder = Path(name.removeprefix(FLASHRANK))
    if folder.is_absolute() and not folder.is_dir():
        raise RagError(f"There is no folder {folder}. Set RAG_{role.upper()} to a model's folder or its hub name.")
    if role == "splade" or (role == "reranker" and name.startswith(FLASHRANK)):
        job = partial(adopt, name, role, draft)
    else:
        job = partial(convert, folder if folder.is_absolute() else _download(name, role), name, role, precision, draft)
    try:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            card = pool.submit(job).result()
    except Exception as error:  # torch and transformers raise every kind
        raise RagError(
            f"The {role} {name} cannot be used: {_first_line(error)}. RAG_{role.upper()} can name another model."
        ) from error
    (draft / _CARD).write_text(
        card.model_copy(update={"fingerprint": fingerprint(file_digests(card, draft))}).model_dump_json()
    )


def _download(name: str, role: Role) -> Path:
    """Fetches the first form of the weights that needs no torch, or else those that torch converts."""
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    disable_progress_bars()
    try:
        folder = Path(snapshot_download(name, allow_patterns=_SMALL_FILES))
        buildable = [[WEIGHTS_FILE]] if has_known_architecture(folder) else []
        for weights in (*buildable, list(ONNX_FILES)):
            snapshot_download(name, allow_patterns=weights)
            if card_without_torch(folder, name, role):
                return folder
        snapshot_download(name, allow_patterns=["*.safetensors"])
        if not any(folder.glob("*.safetensors")):
            snapshot_download(name, allow_patterns=["*pytorch_model*.bin"])
    except Exception as error:  # the hub's errors and its HTTP client's share no base class
        raise RagError(
            f"The {role} {name} cannot be downloaded ({_first_line(error)}). "
            f"Check the name and the network, or set RAG_{role.upper()} to a folder that holds the model."
        ) from error
    return folder


def _first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200].rstrip(".")
