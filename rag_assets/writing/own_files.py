"""Tells the files that this product writes into a store from any others, which it must never delete."""

import re

from rag_runtime.store.files import Entry
from rag_runtime.store.manifest import TOKENIZER, WEIGHTS, WEIGHTS_DATA, ModelCard
from rag_runtime.store.reader import MODELS, RELEASES, TABLES, Store

_RELEASE = r"\d{8}-\d{6}-[0-9a-f]{6}"
_ROLES = (
    r"documents|parsed|(chunks|dense|sparse|splade|vocabulary)_\w+"
    r"|sentence_distances|questions|retrieval_scores|answers|answer_scores"
)
_TABLE = rf"{TABLES}/({_ROLES})_[0-9a-f]{{8}}\.lance"
MANIFEST = re.compile(rf"{RELEASES}/({_RELEASE})\.json")
# These are written once and never changed, so a checksum holds for as long as they last.
IMMUTABLE = re.compile(
    rf"{MANIFEST.pattern}"
    rf"|{MODELS}/[0-9a-f]{{24}}/({WEIGHTS}|{WEIGHTS_DATA}|{TOKENIZER})"
    rf"|{_TABLE}/(data|_[a-z]+)/.+\.(lance|manifest|txn|arrow|bin|idx)"
)
DRAFT = re.compile(r"(.+/)?\.[0-9a-f]{32}\.draft")
_OWN = re.compile(
    rf"{IMMUTABLE.pattern}|{DRAFT.pattern}"
    rf"|{_TABLE}/(_refs/tags/{_RELEASE}|_versions/latest_version_hint)\.json"
    rf"|{_TABLE}/(.+/)?(\.tmp[^/]*|[^/]+#\d+|\d+\.manifest-[0-9a-f-]{{36}})"  # what LanceDB was writing when it died
    r"|cache/[a-z]+/([0-9a-f]{64}\.json|[0-9a-f]{32}\.(input|result)\.arrow)"
)


def own_files(store: Store, folder: str) -> dict[str, Entry]:
    """Lists the product's files at any depth under a folder of the store."""
    return {name: entry for name, entry in store.files.walk(folder).items() if _OWN.fullmatch(name)}


def part_of(name: str) -> str:
    """Returns the table's folder, the model's folder or the manifest that a file belongs to."""
    return "/".join(name.split("/")[:2])


def table_folder(name: str) -> str:
    return f"{TABLES}/{name}.lance"


def table_name(folder: str) -> str:
    return folder.removeprefix(f"{TABLES}/").removesuffix(".lance")


def model_folder(card: ModelCard) -> str:
    return f"{MODELS}/{card.fingerprint}"


def manifest_name(release_id: str) -> str:
    return f"{RELEASES}/{release_id}.json"
