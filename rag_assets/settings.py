"""The pipeline's settings. `.env.example` describes each."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.decoding import is_known_encoding
from rag_runtime.errors import RagError
from rag_runtime.settings import ChunkerName, EnvironmentSettings, RetrieverName
from rag_runtime.strategies import DEFAULT_CHUNKER, DEFAULT_RETRIEVER

NO_RERANKER = NO_VERIFIER = "none"
DEFAULT_VERIFIER = "cross-encoder/nli-deberta-v3-xsmall"


def _names(value: Any) -> Any:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


def _known_encoding(name: str) -> str:
    if not is_known_encoding(name):
        raise RagError(f"RAG_ENCODINGS names {name!r}, which is no known text encoding. Use a name like cp1251.")
    return name


def _optional(name: str | None) -> str | None:
    return None if name == "none" else name


def _reranker(name: str) -> str:
    return NO_RERANKER if name.lower() in ("", NO_RERANKER) else name


class BuildSettings(EnvironmentSettings):
    """What decides a release's contents. The store remembers these."""

    docs: str = "data/raw"
    follow_links: bool = False
    share_with: Literal["group", "everyone", "none"] | None = None  # besides those who may read every document
    encodings: Annotated[
        tuple[Annotated[str, AfterValidator(_known_encoding)], ...],
        NoDecode,
        BeforeValidator(_names),
        Field(min_length=1),
    ] = ParseOptions.encodings
    pdf_parser: Literal["pymupdf", "docling"] = "pymupdf"
    ocr: bool = True
    ocr_languages: str = Field("eng", pattern=r"^[\w/]+([+,][\w/]+)*$")
    vision_llm: Annotated[str | None, AfterValidator(_optional)] = None

    chunker: ChunkerName = DEFAULT_CHUNKER
    chunkers: Annotated[tuple[ChunkerName, ...], NoDecode, BeforeValidator(_names)] = ()  # (): only the default
    chunk_size: int = Field(512, ge=32, le=100_000)
    chunk_overlap: int = Field(64, ge=0)
    semantic_percentile: float = Field(95, gt=0, lt=100)

    embedder: str = "sentence-transformers/all-MiniLM-L6-v2"
    query_prefix: str | None = None  # None: the model's own
    document_prefix: str | None = None
    reranker: Annotated[str, AfterValidator(_reranker)] = "cross-encoder/ms-marco-MiniLM-L6-v2"
    splade: Annotated[str | None, AfterValidator(_optional)] = None
    verifier: str | None = None  # None: the default one, once an LLM is set
    precision: Literal["int8", "fp32"] = "int8"
    retriever: RetrieverName = DEFAULT_RETRIEVER
    exact_up_to: int = Field(100_000, ge=256)  # chunks; an index cannot be trained on fewer

    @property
    def served_chunkers(self) -> tuple[str, ...]:
        return self.chunkers or (self.chunker,)


class RunSettings(EnvironmentSettings):
    """How runs go on this machine. The store does not remember these."""

    store: str = "data/store"
    device: Literal["cpu", "cuda"] = "cpu"
    llm: str | None = None  # whose answers need a verifier in the store
    keep_releases: int = Field(5, ge=2)
    lock_timeout: float = Field(3600, ge=0)
    lease_seconds: float = Field(60, ge=2, le=86_400)
    parse_timeout: float = Field(600, gt=0)
    broker: SecretStr | None = None  # a URL may carry a password
    worker_timeout: float = Field(120, ge=0)

    schedule_cron: str = "0 * * * *"
    schedule_timezone: str = "UTC"
    schedule_enabled: bool = False
    sensor_enabled: bool = False
    sensor_interval: int = Field(15, ge=1)
    sensor_settle: float = Field(10, ge=0)
