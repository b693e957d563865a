"""Searches again with the other form of each abbreviation that a question uses.

A document says "paid time off (PTO)" once, and from then on only "PTO". People ask with either.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rag_runtime.english.lexicon import is_ordinary
from rag_runtime.retrieval.fusion import best
from rag_runtime.retrieval.merging import Hit
from rag_runtime.retrieval.ranking import Ranker, Ranking
from rag_runtime.retrieval.rewriting.glossary import LONGEST_SHORT, WORD, Abbreviation, Glossary, terms_by_word
from rag_runtime.retrieval.rewriting.rewrite import Rewrite

GLOSSARY_CHUNKS = 6
HITS_COMPARED = 4
LOGITS_BETTER = 1
COVERAGE_BETTER = 0.05
# Two letters stand for too many things to hold beyond the document that defines them.
SHORTEST_SHARED = 3
_TOKEN = re.compile(r"\w+(?:[&-]\w+)*")
_ASKS_FOR_THE_WORDS = re.compile(
    r"\b(?:(?:stands?|short) for\W*$|(?:full form|abbreviation|acronym) (?:of|for)\b)", re.IGNORECASE
)


class Swap(NamedTuple):
    start: int
    end: int
    other: str  # the form to put there
    abbreviation: Abbreviation

    def holds_in(self, glossary: Glossary) -> bool:
        """Returns whether the abbreviation may be taken to mean the same in the document with that glossary."""
        own = glossary.of_short(self.abbreviation.short)
        return own.terms == self.abbreviation.terms if own else len(self.abbreviation.short) >= SHORTEST_SHARED


def in_the_better_form(
    ranker: Ranker, ranked: list[Hit], rank: Callable[[Rewrite], Ranking], *, reranks: bool
) -> Ranking:
    """Returns the given ranking, or that of the reworded question if its best hits match it clearly better."""
    snapshot, question, rewrite = ranker.snapshot, ranker.question, ranker.rewrite
    is_definition = _ASKS_FOR_THE_WORDS.search(question)
    if not ranked or (not is_definition and _coverage(ranker, ranked) > 0.999):
        return ranker, ranked
    if not (swaps := _swaps(question, _glossaries(ranker, ranked))):
        return ranker, ranked
    if is_definition and len(swaps) == 1:  # only the definition has both forms
        short, long, _ = swaps[0].abbreviation
        return rank(replace(rewrite, question=f"{long} ({short})"))

    forms = {question[one.start : one.end]: one.other for one in swaps}
    other, hits = rank(replace(rewrite, other_forms=forms))
    if reranks and ranker.can_rerank:
        is_better = _best_logit(other, hits) > _best_logit(ranker, ranked) + LOGITS_BETTER
    else:
        is_better = _coverage(other, hits) > _coverage(ranker, ranked) + COVERAGE_BETTER
    means_the_same = all(one.holds_in(snapshot.glossary(hits[0].document)) for one in swaps)
    return (other, hits) if is_better and means_the_same else (ranker, ranked)


def _glossaries(ranker: Ranker, ranked: list[Hit]) -> list[Glossary]:
    """Returns those of the best hits' documents, and of the best keyword matches', as an entry in a list is."""
    matches = best(ranker.keyword_scores, ranker.matching(ranker.keyword_scores), GLOSSARY_CHUNKS)
    documents = [*(hit.document for hit in ranked[:GLOSSARY_CHUNKS]), *ranker.chunks.documents[matches].tolist()]
    ranker.snapshot.prefetch(documents)
    return [ranker.snapshot.glossary(number) for number in dict.fromkeys(documents)]


def _coverage(ranker: Ranker, hits: list[Hit]) -> float:
    return ranker.coverage(ranker.text(hits[0].rows[0]))


def _best_logit(ranker: Ranker, hits: list[Hit]) -> float:
    return float(ranker.relevance([hit.rows[0] for hit in hits[:HITS_COMPARED]]).max())


def _swaps(question: str, glossaries: Sequence[Glossary]) -> list[Swap]:
    """Returns swaps that do not overlap. Where glossaries differ, the first one wins."""
    words = [(word, own[0]) for word in WORD.finditer(question) if (own := terms_by_word(word[0]))]
    chosen: list[Swap] = []
    for glossary in glossaries:
        to_long, to_short = list(_to_long(question, glossary)), list(_to_short(words, glossary))
        in_both_forms = {one.abbreviation for one in to_long} & {one.abbreviation for one in to_short}
        for swap in [*to_short, *to_long]:
            is_free = all(swap.end <= one.start or one.end <= swap.start for one in chosen)
            if is_free and swap.abbreviation not in in_both_forms:
                chosen.append(swap)
    return chosen


def _to_long(question: str, glossary: Glossary) -> Iterator[Swap]:
    for token in _TOKEN.finditer(question):
        if one := glossary.of_short(token[0]):
            # "toil" and "it" are words, unless they are written as the document writes them.
            needs_capitals = is_ordinary(token[0]) or len(one.short) < SHORTEST_SHARED
            if not needs_capitals or token[0].startswith(one.short):
                yield Swap(*token.span(), one.long, one)


def _to_short(words: Sequence[tuple[re.Match[str], str]], glossary: Glossary) -> Iterator[Swap]:
    for at, (word, _) in enumerate(words):
        if one := glossary.starting(tuple(term for _, term in words[at : at + LONGEST_SHORT])):
            yield Swap(word.start(), words[at + len(one.terms) - 1][0].end(), one.short, one)
