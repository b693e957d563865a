"""Chooses how much of an ANN index a search reads, and measures what it then finds against exact search."""

import numpy as np
from numpy.typing import NDArray

from rag_runtime.inference.session import Floats
from rag_runtime.store.id_ranges import Ids
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.manifest import SearchIndex, TableRef
from rag_runtime.store.reader import Store
from rag_runtime.store.searching import nearest, only_sources

LEAST_RECALL = 0.95
AIMED_RECALL = 0.975
TOP = 10
CANDIDATES = 100  # the fewest that a search asks the index for, and then orders exactly
FEWEST_PROBES = 16
QUERIES = 150
FILTERED_QUERIES = 12
FILTER_SHARES = (0.02, 0.2, 0.9)  # of the documents
VECTORS_AT_ONCE = 16_384
_ROUNDING = 1e-5


def finds_enough(index: SearchIndex) -> bool:
    return min(index.recall, index.filtered_recall) >= LEAST_RECALL


def tuned(store: Store, ref: TableRef, partitions: int) -> SearchIndex:
    """Finds the fewest probes that reach the aim, which leaves room for questions unlike these queries."""
    dense, chance = Lookup(store, ref), np.random.default_rng(0)
    sources = store.distinct(ref, "source_id")
    queries = _queries(dense, chance, QUERIES)
    filters = [chance.permutation(len(sources)) < max(1, share * len(sources)) for share in FILTER_SHARES]
    exact, *exact_filtered = _best_cosines(store, ref, queries, sources, filters)

    def recall(truth: Floats, probes: int, where: str | None = None) -> float:
        shares = []
        for query, best in zip(queries, truth, strict=False):
            best = best[np.isfinite(best)]
            cosines = dense.vectors(nearest(dense, query, CANDIDATES, probes, where)[0]) @ query
            # By cosine and not by id, since copies of a chunk tie.
            shares.append(min(1, (cosines >= best.min() - _ROUNDING).sum() / len(best)))
        return float(np.mean(shares))

    probes = FEWEST_PROBES
    while (unfiltered := recall(exact, probes)) < AIMED_RECALL and probes < partitions:
        probes += probes // 2
    filtered = [
        recall(truth, probes, only_sources(sources, chosen))
        for chosen, truth in zip(filters, exact_filtered, strict=True)
    ]
    return SearchIndex(probes=probes, recall=unfiltered, filtered_recall=min(filtered))


def _queries(dense: Lookup, chance: np.random.Generator, count: int) -> Floats:
    """Makes queries of a + b - c, which are as hard as questions. Stored vectors would be much easier."""
    ids = dense.ranges.at(chance.integers(len(dense.ranges), size=3 * count))
    first, second, third = np.split(dense.vectors(ids), 3)
    mixed = first + second - third
    queries: Floats = mixed / np.linalg.norm(mixed, axis=1, keepdims=True)
    return queries


def _best_cosines(
    store: Store, ref: TableRef, queries: Floats, sources: Ids, filters: list[NDArray[np.bool_]]
) -> list[Floats]:
    """Returns each query's highest cosines, without a filter and then with each, in one pass over the vectors."""
    best = [np.full((count, TOP), -np.inf, np.float32) for count in [len(queries)] + [FILTERED_QUERIES] * len(filters)]
    for batch in store.batches(ref, ["source_id", "vector"], VECTORS_AT_ONCE):
        cosines = queries @ batch["vector"].flatten().to_numpy().reshape(len(batch), -1).T
        source = np.searchsorted(sources, batch["source_id"].to_numpy())
        allowed = [cosines, *(cosines[:FILTERED_QUERIES, chosen[source]] for chosen in filters)]
        best = [np.partition(np.hstack(pair), -TOP)[:, -TOP:].copy() for pair in zip(best, allowed, strict=True)]
    return best
