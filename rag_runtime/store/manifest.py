"""The JSON records that name a release and its parts. docs/store-format.md is the reference."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

FORMAT = 2  # the newest. A record carries the oldest format whose readers would get it right
WEIGHTS = "model.onnx"
WEIGHTS_DATA = "model.onnx_data"
TOKENIZER = "tokenizer.json"
MODEL_ROLES = ("embedder", "reranker", "splade", "verifier")


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class SearchIndex(Record):
    """LanceDB's index on a large table. The last three fields are for vectors only."""

    changes: int = 0  # rows added or deleted between its training and its last refresh
    probes: int = 0  # the partitions that a search reads
    recall: float = 0  # at 10, against exact search
    filtered_recall: float = 0


class TableRef(Record):
    name: str
    version: int
    rows: int
    fingerprint: str  # of everything that decided the rows
    lineage: str = ""  # of what all its rows must share, such as the model that made its vectors
    index: SearchIndex | None = None


class Api(Record):
    """Describes a model that runs behind an API. Neither its address nor its key is recorded."""

    has_own_server: bool  # so that a reader who has not set the address never falls back on the provider's
    probe: list[float]  # a part of its output for a fixed text, by which another model of that name is noticed


class ModelCard(Record):
    name: str
    fingerprint: str = ""  # of the weights, the tokenizer and the fields below; also its folder in the store
    source: str = ""  # of where it came from, to tell without loading it that it is still the one wanted
    max_tokens: int
    precision: Literal["int8", "fp32"] = "fp32"
    dimension: int = 0
    pooling: Literal["mean", "cls", "built_in"] = "built_in"
    query_prefix: str = ""
    document_prefix: str = ""
    has_data_file: bool = False  # its weights are too large for an ONNX file, and lie beside it
    api: Api | None = None

    @property
    def files(self) -> list[str]:
        return [] if self.api else [WEIGHTS, TOKENIZER, *[WEIGHTS_DATA] * self.has_data_file]


class ChunkerTables(Record):
    chunks: TableRef
    dense: TableRef
    sparse: TableRef
    splade: TableRef | None = None
    vocabulary: TableRef | None = None  # only where there are too many chunks to search in memory


class Rule(NamedTuple):
    pattern: str  # as in a .gitignore
    names: tuple[str, ...]


class Access(Record):
    """Says who may read what. A source without rules is open to everyone."""

    rules: dict[str, list[Rule]] = {}  # by source. A store's one folder has the name ""
    # Documents that the rules alone would open too widely. A reader needs a name from each of the lists.
    exceptions: dict[str, list[tuple[str, ...]]] = {}

    def __bool__(self) -> bool:
        return bool(self.rules or self.exceptions)


class Contents(Record):
    """Everything that a release serves. Equal contents need no new release."""

    folder: str  # of several sources, the first
    sources: dict[str, str] = {}  # their locations by name, if paths start with one
    access: Access = Access()
    documents: TableRef
    parsed: TableRef
    chunkers: dict[str, ChunkerTables]
    embedder: ModelCard
    reranker: ModelCard | None
    splade: ModelCard | None = None
    verifier: ModelCard | None = None
    chunker: str
    retriever: str
    rerank_threshold: float | None = None  # None: the fitted model decides
    cosine_threshold: float | None = None
    answer_threshold: float | None = None  # the confidence from which a reply is answered
    settings: dict[str, Any]  # the build settings, which later runs start from
    indexed: int
    failed: int
    warned: int

    @property
    def snapshot(self) -> str:
        return self.documents.fingerprint

    @property
    def format(self) -> int:
        return 2 if self.sources or self.access or any(card.api for card in self.models().values()) else 1

    def origin(self, document: str) -> tuple[str, str]:
        """Returns the location of a document's source, and its path there."""
        source, _, name = document.partition("/")
        return (self.sources[source], name) if self.sources else (self.folder, document)

    def tables(self) -> dict[str, TableRef]:
        """By role: `documents`, `parsed`, and `chunks_fixed` and the like."""
        built = {f"{stage}_{name}": ref for name, tables in self.chunkers.items() for stage, ref in tables if ref}
        return {"documents": self.documents, "parsed": self.parsed, **built}

    def models(self) -> dict[str, ModelCard]:
        return {role: card for role in MODEL_ROLES if (card := getattr(self, role))}


class Release(Record):
    format: int = 1
    id: str
    created: datetime
    contents: Contents


class Abandoned(Record):
    """What a rollback left behind, so that an unattended run does not publish it again."""

    snapshot: str
    settings: dict[str, Any]
    access: Access = Access()


class Pointer(Record):
    """Publishing is one write of this record."""

    format: int = 1
    current: str
    history: list[str]  # the releases that are kept, newest first
    replaced: dict[str, str] = {}  # for each of them, the one that was served until it was published
    rolled_back_from: Abandoned | None = None

    def keeping(self, releases: Collection[str]) -> "Pointer":
        """Returns the pointer without the releases that are not among those."""
        replaced = {new: old for new, old in self.replaced.items() if new in releases and old in releases}
        history = [release for release in self.history if release in releases]
        return self.model_copy(update={"history": history, "replaced": replaced})
