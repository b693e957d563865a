"""Searches again with the other form of each abbreviation that a question uses.

A document says "paid time off (PTO)" once, and from then on only "PTO". People ask with either.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rag_runtime.english.lexicon import is_ordinary
from rag_runtime.retrieval.analysis import terms
from rag_runtime.retrieval.fusion import best
from rag_runtime.retrieval.merging import Hit
from rag_runtime.retrieval.ranking import ALL_TERMS, Ranker, Ranking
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
    r"(?:what(?:['’]s| is| does| do)? (?:the )?)?"
    r"(?:[\"“']?@[\"”']? (?:stands?|short) for|(?:full form|abbreviation|acronym) (?:of|for) (?:the )?@)\W*",
    re.IGNORECASE,
)  # with "@" in the abbreviation's place


class Swap(NamedTuple):
    start: int
    end: int
    other: str  # the form to put there
    abbreviation: Abbreviation
    document: int  # that defines it

    def holds_in(self, glossary: Glossary) -> bool:
        """Returns whether the abbreviation may be taken to mean the same in the document with that glossary."""
        own = glossary.of_short(self.abbreviation.short)
        return own.terms == self.abbreviation.terms if own else len(self.abbreviation.short) >= SHORTEST_SHARED

    def is_defined_by(self, text: str) -> bool:
        return self.abbreviation.short in text and self.abbreviation.long.casefold() in " ".join(
            text.casefold().split()
        )


def in_the_better_form(
    ranker: Ranker, ranked: list[Hit], rank: Callable[[Rewrite], Ranking], *, reranks: bool
) -> Ranking:
    """Returns the given ranking, or that of the reworded question if its best hits match it clearly better."""
    snapshot, question, rewrite = ranker.snapshot, ranker.question, ranker.rewrite
    if not (swaps := _swaps(question, _glossaries(ranker, ranked))):
        return ranker, ranked
    first = swaps[0]
    if _ASKS_FOR_THE_WORDS.fullmatch(f"{question[: first.start]}@{question[first.end :]}"):
        return rank(replace(rewrite, question=f"{first.abbreviation.long} ({first.abbreviation.short})"))
    forms = {question[one.start : one.end]: one.other for one in swaps}
    uses = _uses(ranker, ranked, swaps, forms)
    if _coverage(ranker, uses[:1]) > ALL_TERMS:
        return ranker, ranked

    other, hits = rank(replace(rewrite, other_forms=forms))
    if not (other_uses := _uses(other, hits, swaps, forms.values())):
        return ranker, ranked
    if reranks and ranker.can_rerank:
        is_better = _best_logit(other, other_uses) > _best_logit(ranker, uses) + LOGITS_BETTER
    else:
        is_better = _coverage(other, other_uses) > _coverage(ranker, uses) + COVERAGE_BETTER
    glossary = snapshot.glossary(other_uses[0].document)
    if not is_better or not all(one.holds_in(glossary) for one in swaps):
        return ranker, ranked
    for one in swaps:
        if not (one.abbreviation.is_entry or glossary.of_short(one.abbreviation.short)):
            other.rewrite = replace(other.rewrite, borrowed_from=snapshot.documents[one.document].document)
    return other, hits


def _glossaries(ranker: Ranker, ranked: list[Hit]) -> dict[int, Glossary]:
    """Returns those of the best hits' documents, and of the best keyword matches', as an entry in a list is."""
    if not ranked:
        return {}
    matches = best(ranker.keyword_scores, ranker.matching(ranker.keyword_scores), GLOSSARY_CHUNKS)
    documents = [*(hit.document for hit in ranked[:GLOSSARY_CHUNKS]), *ranker.chunks.documents[matches].tolist()]
    ranker.snapshot.prefetch(documents)
    return {number: ranker.snapshot.glossary(number) for number in documents}


def _uses(ranker: Ranker, hits: list[Hit], swaps: list[Swap], forms: Collection[str]) -> list[Hit]:
    """Returns the best hits that have one of those forms. A definition has both, and so favours neither."""
    return [
        hit
        for hit in hits[:HITS_COMPARED]
        if any(set(terms(form)) <= set(terms(ranker.text(hit.rows[0]))) for form in forms)
        and not any(one.is_defined_by(ranker.body(hit.rows[0])) for one in swaps)
    ]


def _coverage(ranker: Ranker, hits: list[Hit]) -> float:
    return max((ranker.coverage(ranker.text(hit.rows[0])) for hit in hits), default=0)


def _best_logit(ranker: Ranker, hits: list[Hit]) -> float:
    return float(ranker.relevance([hit.rows[0] for hit in hits]).max(initial=-np.inf))


def _swaps(question: str, glossaries: dict[int, Glossary]) -> list[Swap]:
    """Returns swaps that do not overlap. Where glossaries differ, the first one wins."""
    words = [(word, own[0]) for word in WORD.finditer(question) if (own := terms_by_word(word[0]))]
    chosen: list[Swap] = []
    for document, glossary in glossaries.items():
        to_long, to_short = list(_to_long(question, glossary, document)), list(_to_short(words, glossary, document))
        in_both_forms = {one.abbreviation for one in to_long} & {one.abbreviation for one in to_short}
        for swap in [*to_short, *to_long]:
            is_free = all(swap.end <= one.start or one.end <= swap.start for one in chosen)
            if is_free and swap.abbreviation not in in_both_forms:
                chosen.append(swap)
    return chosen


def _to_long(question: str, glossary: Glossary, document: int) -> Iterator[Swap]:
    for token in _TOKEN.finditer(question):
        if one := glossary.of_short(token[0]):
            # "toil" and "it" are words, unless they are written as the document writes them.
            needs_capitals = is_ordinary(token[0]) or len(one.short) < SHORTEST_SHARED
            if not needs_capitals or token[0].startswith(one.short):
                yield Swap(*token.span(), one.long, one, document)


def _to_short(words: Sequence[tuple[re.Match[str], str]], glossary: Glossary, document: int) -> Iterator[Swap]:
    for at, (word, _) in enumerate(words):
        if one := glossary.starting(tuple(term for _, term in words[at : at + 2 * LONGEST_SHORT])):
            yield Swap(word.start(), words[at + len(one.terms) - 1][0].end(), one.short, one, document)
