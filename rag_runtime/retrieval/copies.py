"""Gives the copies of a passage one place among the results."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from rag_runtime.retrieval.merging import Hit
from rag_runtime.retrieval.ranking import Ranker


class Copies:
    def __init__(self, ranker: Ranker) -> None:
        self._ranker = ranker
        self._left_out: dict[int, set[int]] = defaultdict(set)  # for a chunk, the documents that have it too

    def without(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        """Leaves out each hit whose words stand, under the same heading, in a better hit of another document.

        A near copy stays, since the one figure in which it differs may be the point. Texts are read only as far as
        the caller goes.
        """
        kept: dict[str, list[tuple[Hit, str]]] = defaultdict(list)
        for hit in hits:
            words = f" {' '.join(self._ranker.body(hit.rows[0]).lstrip('#').split())} "
            earlier = kept[self._ranker.chunks.heading(hit.rows[0])]
            for original, other in earlier:
                # A short text inside a much longer one may mean something else there.
                if original.document != hit.document and 2 * len(words) > len(other) and words in other:
                    self._left_out[original.rows[0]].add(hit.document)
                    break
            else:
                earlier.append((hit, words))
                yield hit

    def of(self, hit: Hit) -> list[str]:
        """Returns the paths of the documents whose copies of the hit's best chunk were left out."""
        return [self._ranker.snapshot.documents[number].document for number in sorted(self._left_out[hit.rows[0]])]
