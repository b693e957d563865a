"""`fixed` and `recursive`: LangChain's splitters, with their texts traced back to spans."""

from langchain_text_splitters import CharacterTextSplitter, RecursiveCharacterTextSplitter, TextSplitter

from rag_assets.chunking.contract import Chunk, ChunkOptions, ChunkSource
from rag_runtime.sentences import divide, trim

SEPARATORS = ["\n\n", "\n", ". ", "! ", "? ", "。", " ", ""]


def fixed(source: ChunkSource, options: ChunkOptions) -> list[Chunk]:
    splitter = CharacterTextSplitter("", chunk_size=options.size, chunk_overlap=options.overlap, strip_whitespace=False)
    return _traced(source.document.text, splitter, options)


def recursive(source: ChunkSource, options: ChunkOptions) -> list[Chunk]:
    splitter = RecursiveCharacterTextSplitter(
        SEPARATORS, "end", chunk_size=options.size, chunk_overlap=options.overlap, strip_whitespace=False
    )
    return _traced(source.document.text, splitter, options)


def _traced(text: str, splitter: TextSplitter, options: ChunkOptions) -> list[Chunk]:
    spans = []
    start, end = -1, 0
    for piece in splitter.split_text(text):
        start = text.index(piece, max(start + 1, end - options.overlap, end - len(piece) + 1))
        # Text that repeats itself can match too early, which would leave a gap further on.
        spans += [*divide(text, end, start, longest=options.size), trim(text, start, start + len(piece))]
        end = start + len(piece)
    spans += divide(text, end, len(text), longest=options.size)
    return [Chunk(left, right) for left, right in sorted(set(spans)) if left < right]
