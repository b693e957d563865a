"""`semantic`: breaks where the subject seems to change."""

import numpy as np

from rag_assets.chunking.contract import Chunk, ChunkOptions, ChunkSource
from rag_runtime.inference.roles import Embedder
from rag_runtime.inference.session import Floats
from rag_runtime.sentences import divide, sentences

SENTENCES_AT_ONCE = 2048


def sentence_distances(text: str, embedder: Embedder) -> Floats:
    """Returns the cosine distance from each sentence to the next."""
    texts = [text[start:end] for start, end in sentences(text)]
    distances = [np.zeros(0, np.float32)]
    for first in range(0, len(texts) - 1, SENTENCES_AT_ONCE):
        vectors = embedder.documents(texts[first : first + SENTENCES_AT_ONCE + 1])
        distances.append(1 - np.vecdot(vectors[:-1], vectors[1:]))
    return np.concatenate(distances)


def semantic(source: ChunkSource, options: ChunkOptions) -> list[Chunk]:
    """Chunks run from a quarter of the chunk size, where the text allows, to twice the chunk size."""
    text, distances = source.document.text, source.distances
    assert distances is not None
    spans = sentences(text)
    floor, cap = options.size // 4, options.size * 2
    threshold = np.percentile(distances, options.percentile) if len(distances) else np.inf
    chunks: list[Chunk] = []
    first = 0
    while first < len(spans):
        start, last = spans[first][0], first
        breaks = []  # the sentences after which a break would leave neither side under the floor
        while last + 1 < len(spans):
            if spans[last][1] - start >= floor and spans[-1][1] - spans[last + 1][0] >= floor:
                breaks.append(last)
                if distances[last] > threshold:
                    break
            if spans[last + 1][1] - start > cap:
                last = max(reversed(breaks), key=lambda sentence: distances[sentence], default=last)
                break
            last += 1
        chunks += [Chunk(*span) for span in divide(text, start, spans[last][1], longest=cap)]
        first = last + 1
    return chunks
