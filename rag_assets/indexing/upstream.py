"""What a partition's stages build on, and a clear error when that has not been built."""

from dataclasses import dataclass, replace

from rag_assets.indexing.build import Build
from rag_assets.indexing.fingerprints import Expected, expected
from rag_assets.indexing.models import current_card
from rag_assets.indexing.writer import Writer
from rag_runtime.errors import RagError
from rag_runtime.store.manifest import ModelCard, TableRef


@dataclass(frozen=True)
class Upstream:
    documents: TableRef
    parsed: TableRef
    embedder: ModelCard
    splade: ModelCard | None
    expected: Expected

    @property
    def is_large(self) -> bool:
        """Too many chunks to search in memory. Known once they have been cut."""
        return self.expected.vocabulary is not None


def upstream(build: Build, writer: Writer, chunker: str) -> Upstream:
    documents, parsed = writer.current("documents"), writer.current("parsed")
    if not (documents and parsed and writer.state.listing):
        raise RagError(
            "The documents have not been parsed yet. Materialise `parsed_documents` first, or run `reindex`."
        )
    embedder = current_card(build, writer, "embedder")
    splade = current_card(build, writer, "splade") if build.settings.splade else None
    wanted = expected(
        chunker, build.settings, documents.fingerprint, embedder.fingerprint, splade.fingerprint if splade else None
    )
    chunks = writer.state.finished(f"chunks_{chunker}")
    if chunks and chunks.rows > build.settings.exact_up_to:
        wanted = replace(wanted, vocabulary=wanted.sparse)
    return Upstream(documents, parsed, embedder, splade, wanted)


def current_chunks(writer: Writer, chunker: str, source: Upstream) -> TableRef:
    ref = writer.current(f"chunks_{chunker}", source.expected.chunks)
    if ref is None:
        raise RagError(f"chunks[{chunker}] lags behind the documents or the settings. Materialise it first.")
    return ref
