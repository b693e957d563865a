"""Finds what a partition's stages build on, and says what to materialise if that is not there."""

from dataclasses import dataclass, replace

from rag_assets.chunking.chunkers import CHUNKERS
from rag_assets.fingerprints import ANALYSIS_VERSION, CHUNKING_VERSION, fingerprint
from rag_assets.settings import BuildSettings
from rag_assets.stages.models import current_models
from rag_assets.writing.writer import Writer
from rag_runtime.errors import RagError
from rag_runtime.store.manifest import ModelCard, TableRef


@dataclass(frozen=True)
class Expected:
    """Holds the fingerprints that one chunker's tables must have."""

    chunking: str  # of the settings alone
    chunks: str
    dense: str
    sparse: str
    splade: str | None
    vocabulary: str | None = None  # only a large store has one

    def by_stage(self) -> dict[str, str]:
        return {stage: value for stage, value in vars(self).items() if value and stage != "chunking"}


@dataclass(frozen=True)
class Upstream:
    documents: TableRef
    parsed: TableRef
    embedder: ModelCard
    splade: ModelCard | None
    expected: Expected

    @property
    def is_large(self) -> bool:
        """Tells whether there are too many chunks to search in memory, which is known once they are cut."""
        return self.expected.vocabulary is not None


def upstream(writer: Writer, settings: BuildSettings, chunker: str) -> Upstream:
    documents, parsed = writer.current("documents"), writer.current("parsed")
    if not (documents and parsed and writer.state.listing):
        raise RagError(
            "The documents have not been parsed yet. Materialise `parsed_documents` first, or run `reindex`."
        )
    cards = current_models(writer, settings)
    embedder, splade = cards["embedder"], cards.get("splade")
    wanted = expected(
        chunker, settings, documents.fingerprint, embedder.fingerprint, splade.fingerprint if splade else None
    )
    chunks = writer.state.finished(f"chunks_{chunker}")
    if chunks and chunks.rows > settings.exact_up_to:
        wanted = replace(wanted, vocabulary=wanted.sparse)
    return Upstream(documents, parsed, embedder, splade, wanted)


def current_chunks(writer: Writer, chunker: str, source: Upstream) -> TableRef:
    ref = writer.current(f"chunks_{chunker}", source.expected.chunks)
    if ref is None:
        raise RagError(f"chunks[{chunker}] lags behind the documents or the settings. Materialise it first.")
    return ref


@dataclass(frozen=True)
class Work:
    """Holds what a stage reports: its table, and how much it had to do."""

    table: TableRef
    rows_written: int = 0
    parsed: int = 0
    embedded: int = 0


def expected(chunker: str, settings: BuildSettings, snapshot: str, embedder: str, splade: str | None) -> Expected:
    kind = CHUNKERS[chunker]
    depends_on = [getattr(settings, name) for name in kind.options] + [embedder] * kind.needs_distances
    chunking = fingerprint(CHUNKING_VERSION, chunker, settings.chunk_size, depends_on)
    chunks = fingerprint(chunking, snapshot)
    dense, sparse = fingerprint(chunks, embedder), fingerprint(chunks, ANALYSIS_VERSION)
    return Expected(chunking, chunks, dense, sparse, splade and fingerprint(chunks, splade))
