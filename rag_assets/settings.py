"""Defines the pipeline's settings, which `.env.example` lists."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

from rag_assets.chunking.chunkers import DEFAULT_CHUNKER, known_chunker
from rag_assets.parsing.decoding import is_known_encoding
from rag_runtime.errors import RagError
from rag_runtime.settings import EnvironmentSettings, RetrieverName
from rag_runtime.strategies import DEFAULT_RETRIEVER, RETRIEVERS

ChunkerName = Annotated[str, AfterValidator(known_chunker)]
NO_MODEL = "none"
DEFAULT_VERIFIER = "cross-encoder/nli-deberta-v3-xsmall"


def _names(value: Any) -> Any:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


def _encodings(value: Any) -> Any:
    names = _names(value)
    return [name for name in names if name != "any"] if isinstance(names, list | tuple) else names


def _known_encoding(name: str) -> str:
    if not is_known_encoding(name):
        raise RagError(f"RAG_ENCODINGS names {name!r}, which is no known text encoding. Use a name like cp1251.")
    return "windows-1252" if name == "cp1252" else name  # which tells it from what stores remember as their default


def _optional(name: str | None) -> str | None:
    return None if name == "none" else name


def _reranker(name: str) -> str:
    return NO_MODEL if name.lower() in ("", NO_MODEL) else name


_Model = Annotated[str | None, AfterValidator(_optional)]


class BuildSettings(EnvironmentSettings):
    """Decides a release's contents. The store remembers these, and Dagster's launchpad offers them."""

    docs: str = Field("data/raw", description="The documents folder, or an s3:// URL.")
    sources: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_names)] = Field(
        (), description="Several sources, each as NAME=LOCATION. They are added to those that the store has."
    )
    follow_links: bool = Field(False, description="Follow links that lead out of the documents folder.")
    share_with: Literal["group", "everyone", "none"] | None = Field(
        None, description="Who may read a local store besides those who may read every document: group or everyone."
    )
    encodings: Annotated[
        tuple[Annotated[str, AfterValidator(_known_encoding)], ...], NoDecode, BeforeValidator(_encodings)
    ] = Field((), description="The only ones that text may have besides UTF-8 and UTF-16, or any.")
    pdf_parser: Literal["pymupdf", "docling"] = Field("pymupdf", description="pymupdf, or the far slower docling.")
    ocr: bool = Field(True, description="Read scans with Tesseract.")
    ocr_languages: str = Field("eng", pattern=r"^[\w/]+([+,][\w/]+)*$", description="Tesseract's, such as eng+deu.")
    vision_llm: _Model = Field(None, description="A litellm model that describes figures, or none.")

    chunker: ChunkerName = Field(DEFAULT_CHUNKER, description="The chunker that answers by default.")
    chunkers: Annotated[tuple[ChunkerName, ...], NoDecode, BeforeValidator(_names)] = Field(
        (), description="All the chunkers to serve. With none, only the default one is served."
    )
    chunk_size: int = Field(512, ge=32, le=100_000, description="In characters.")
    chunk_overlap: int = Field(64, ge=0, description="In characters, for fixed and recursive.")
    semantic_percentile: float = Field(95, gt=0, lt=100, description="Of the distances at which semantic breaks.")

    embedder: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2", description="A hub name, a folder, or litellm:NAME."
    )
    query_prefix: str | None = Field(None, description="Only for an embedder that needs one and does not state it.")
    document_prefix: str | None = Field(None, description="Only for an embedder that needs one and does not state it.")
    reranker: Annotated[str, AfterValidator(_reranker)] = Field(
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        description="A cross-encoder's name or folder, flashrank:NAME, litellm:NAME, or none.",
    )
    splade: _Model = Field(None, description="A SPLADE model from fastembed's catalogue, a folder, or none.")
    verifier: str | None = Field(None, description="An entailment model, or none. Unset, an LLM brings the default.")
    precision: Literal["int8", "fp32"] = Field("int8", description="Of the models: int8 or fp32.")
    retriever: RetrieverName = Field(DEFAULT_RETRIEVER, description="The retriever that answers by default.")
    # An index cannot be trained on fewer.
    exact_up_to: int = Field(100_000, ge=256, description="More chunks than this are searched through indexes.")

    @property
    def named_sources(self) -> dict[str, str]:
        """Gives the locations by name, once a run's plan has named them all."""
        return dict(source.split("=", 1) for source in self.sources)

    @property
    def locations(self) -> dict[str, str]:
        return self.named_sources or {"": self.docs}

    @property
    def served_chunkers(self) -> tuple[str, ...]:
        return self.chunkers or (self.chunker,)

    @property
    def retrievers(self) -> list[str]:
        """Lists the retrievers that these models allow."""
        lacks_reranker, lacks_splade = self.reranker == NO_MODEL, self.splade is None
        unusable = {
            name
            for name, one in RETRIEVERS.items()
            if (one.rerank and lacks_reranker) or (one.needs_splade and lacks_splade)
        }
        return [name for name in RETRIEVERS if name not in unusable]


class RunSettings(EnvironmentSettings):
    """Decides how runs go on this machine. The store does not remember these."""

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


class EvaluationSettings(EnvironmentSettings):
    questions: str | None = None
    evaluation_chars: int = Field(2560, ge=1)
    false_refusal_rate: float = Field(0.05, gt=0, lt=1)
    judge: str | None = None
    judge_base_url: SecretStr | None = None
    judge_api_key: SecretStr | None = None
    judge_concurrency: int = Field(2, ge=1, le=64)
    mlflow_tracking_uri: SecretStr | None = Field(None, validation_alias="MLFLOW_TRACKING_URI")
