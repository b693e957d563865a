"""The `chunks` stage: cuts the documents that one chunker's table does not hold yet."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from pkgutil import resolve_name

import numpy as np
import pyarrow as pa

from rag_assets import progress
from rag_assets.chunking.chunkers import CHUNKERS
from rag_assets.chunking.contract import Chunk, ChunkOptions, ChunkSource
from rag_assets.chunking.semantic import sentence_distances
from rag_assets.fingerprints import CHUNKING_VERSION, fingerprint, row_id
from rag_assets.settings import BuildSettings
from rag_assets.stages.parsed import Row
from rag_assets.stages.upstream import Upstream, Work, upstream
from rag_assets.workers.contract import Workers
from rag_assets.writing.writer import Writer
from rag_runtime.document import ParsedDocument
from rag_runtime.inference.loading import load_model
from rag_runtime.inference.roles import Embedder
from rag_runtime.inference.session import Device, Floats
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.reader import Store
from rag_runtime.store.schemas import CHUNKS, indexed_text, parsed_document

BATCH_CHARACTERS = 2_000_000
_DISTANCES = pa.schema([("id", pa.int64()), ("distances", pa.list_(pa.float32()))])


def update_chunks(writer: Writer, settings: BuildSettings, workers: Workers, chunker: str, rebuild: bool) -> Work:
    """Cuts the documents into chunks: spans of their text, each with the context that it is indexed under."""
    source, role = upstream(writer, settings, chunker), f"chunks_{chunker}"
    if not rebuild and (ref := writer.current(role, source.expected.chunks)):
        return Work(ref)
    table = writer.edit(role, CHUNKS, fresh=rebuild)
    documents = documents_by_source(writer.store, source)
    missing = list(compress(documents.values(), ~table.present_ids().holds(np.array(list(documents), np.int64))))
    options = ChunkOptions(settings.chunk_size, settings.chunk_overlap, settings.semantic_percentile)
    distances = _Distances(writer, source, workers.device, rebuild) if CHUNKERS[chunker].needs_distances else None
    cut = resolve_name(CHUNKERS[chunker].function)
    written = done = 0
    progress.report(f"Chunking ({chunker})", 0, len(missing))
    for batch in with_texts(writer.store, source, missing):
        gaps = distances.of(batch) if distances else {}
        rows = [
            _row(row, document, place, chunk)
            for row, document in batch
            for place, chunk in enumerate(
                sorted(cut(ChunkSource(document, row["title"], gaps.get(row["digest"])), options))
            )
        ]
        table.append(rows)  # whole documents, so that a document is either chunked or not
        written, done = written + len(rows), done + len(batch)
        progress.report(f"Chunking ({chunker})", done, len(missing))
    table.keep_only(list(documents), "source_id")
    if distances:
        distances.finish([row["digest"] for row in documents.values()])
    return Work(table.finish(source.expected.chunks), written, embedded=distances.embedded if distances else 0)


def documents_by_source(store: Store, source: Upstream) -> dict[int, Row]:
    """Returns the indexed documents, each under the id of everything that its chunks depend on."""
    documents = {}
    for row in store.read(
        source.documents, ["document", "parsed_id", "digest", "title", "language", "characters"]
    ).to_pylist():
        if row["digest"] is not None:
            row["source_id"] = row_id(
                source.expected.chunking, row["document"], row["digest"], row["title"], row["language"]
            )
            documents[row["source_id"]] = row
    return documents


def with_texts(store: Store, source: Upstream, rows: Sequence[Row]) -> Iterator[list[tuple[Row, ParsedDocument]]]:
    """Yields the documents with the contents that are to be chunked, in batches of a bounded size."""
    if not rows:
        return
    lookup = Lookup(store, source.parsed)
    first = characters = 0
    for stop, row in enumerate(rows, 1):
        characters += row["characters"]
        if characters >= BATCH_CHARACTERS or stop == len(rows):
            batch = rows[first:stop]
            contents = lookup.take([one["parsed_id"] for one in batch], ["text", "blocks"]).to_pylist()
            yield list(zip(batch, map(_without_menus, map(parsed_document, contents)), strict=True))
            first, characters = stop, 0


def _without_menus(document: ParsedDocument) -> ParsedDocument:
    content = [block for block in document.blocks if block.kind != "navigation"]
    if not content or len(content) == len(document.blocks):
        return document
    return replace(document, text=document.text[: content[-1].end], blocks=content)


def _row(source: Row, document: ParsedDocument, place: int, chunk: Chunk) -> Row:
    text = document.text[chunk.start : chunk.end]
    return {
        "id": source["source_id"] + place,
        "source_id": source["source_id"],
        "text_id": row_id(indexed_text(chunk.context, text)),
        "document": source["document"],
        "language": source["language"],
        "text": text,
        **chunk._asdict(),
    }


class _Distances:
    """Stores what the semantic chunker measured, so that a rename or a new chunk size embeds no sentence again."""

    def __init__(self, writer: Writer, source: Upstream, device: Device, rebuild: bool) -> None:
        self._store = writer.store
        self._device = device
        self._source = source
        lineage = fingerprint(CHUNKING_VERSION, source.embedder.fingerprint)
        self._table = writer.edit("sentence_distances", _DISTANCES, lineage=lineage, fresh=rebuild)
        self.embedded = 0

    @cached_property
    def _embedder(self) -> Embedder:
        embedder: Embedder = load_model("embedder", self._source.embedder, self._store, self._device)
        return embedder

    def of(self, batch: list[tuple[Row, ParsedDocument]]) -> dict[str, Floats]:
        texts = {row["digest"]: document.text for row, document in batch}
        stored = self._store.read(self._table.now(), _DISTANCES.names, map(row_id, texts)).to_pylist()
        known = {row["id"]: np.array(row["distances"], np.float32) for row in stored}
        new = {
            row_id(digest): sentence_distances(text, self._embedder)
            for digest, text in texts.items()
            if row_id(digest) not in known
        }
        self.embedded += sum(len(distances) + 1 for distances in new.values() if len(distances))
        self._table.append([{"id": key, "distances": distances} for key, distances in new.items()])
        known |= new
        return {digest: known[row_id(digest)] for digest in texts}

    def finish(self, digests: list[str]) -> None:
        self._table.keep_only([row_id(digest) for digest in digests])
        self._table.finish(self._source.documents.fingerprint)
