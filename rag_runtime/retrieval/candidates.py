"""Narrows a large store to the chunks that could answer, which are then ranked as a small store's would be."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from rag_runtime.inference.session import Floats
from rag_runtime.retrieval.analysis import terms
from rag_runtime.retrieval.large_index import LargeIndex
from rag_runtime.retrieval.rewriting.rewrite import Rewrite
from rag_runtime.retrieval.scope import Scope, of_documents
from rag_runtime.retrieval.signals import AROUND
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.store.id_ranges import Ids
from rag_runtime.store.searching import nearest
from rag_runtime.strategies import Retriever

READ_WHOLE_UP_TO = 2000  # chunks that a filter allows
# Each index proposes this many times the chunks that are fetched, since one that is fair on both sides can win.
PROPOSED = 4
FLOOR_PROBES = 2


def candidates(
    snapshot: Snapshot,
    index: LargeIndex,
    rewrite: Rewrite,
    chosen: NDArray[np.bool_],
    retriever: Retriever,
    depth: int,
) -> Scope:
    """Fetches the chunks that the retriever's indexes propose for the question, among the chosen documents."""
    if not chosen.all() and len(index.ids_of(chosen)) <= READ_WHOLE_UP_TO:
        return of_documents(index, chosen)
    question = rewrite.searched
    count = min(len(index.ids), depth * (PROPOSED if retriever.is_weighted else 1))
    # Without keywords, the best keyword match still tells the question's language.
    matches = count if retriever.uses_keywords else int(len(index.languages) > 1)
    query = [*terms(question, *index.languages), *rewrite.accented] if matches else []
    dense, sparse = index.tables.dense, index.tables.sparse
    if not retriever.uses_vectors:
        return Scope(
            *index.excerpt(index.matches(query, matches, chosen)[0], 0, [(sparse, "terms")]),
            is_narrowed=True,
        )

    with ThreadPoolExecutor() as pool:
        matching = pool.submit(index.matches, query, matches, chosen)
        vector = snapshot.embedder.query(question)
        near, cosines = index.nearest(vector, count, chosen)
        matched, scores = matching.result()
    ids, needed = np.union1d(near, matched), [(dense, "vector"), (sparse, "terms")]
    if not retriever.is_weighted:
        return Scope(*index.excerpt(ids, 0, needed if matches else needed[:1]), vector, is_narrowed=True)

    floor = -float(nearest(index.lookup(dense), -vector, 1, FLOOR_PROBES)[1].max(initial=-cosines.min()))
    keywords = _estimates(ids, matched, scores if len(matched) == count else np.pad(scores, (0, 1)))
    promise = _estimates(ids, near, cosines - floor) + keywords
    promise += snapshot.names.scores(question)[index.documents(ids)] / 2
    return Scope(
        *index.excerpt(ids[np.argsort(-promise, kind="stable")[:depth]], AROUND, needed),
        vector,
        floor,
        0,
        is_narrowed=True,
    )


def _estimates(ids: Ids, proposed: Ids, scores: Floats) -> Floats:
    """Returns scores scaled to at most 1. A chunk that this index did not propose gets the last proposed score."""
    estimates = np.full(len(ids), scores[-1], np.float32)
    estimates[np.searchsorted(ids, proposed)] = scores[: len(proposed)]
    scaled: Floats = estimates / (scores[0] or 1)
    return scaled
