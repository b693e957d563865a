"""Finds the sentences of the passages that bear most on a claim."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from math import log

from rag_runtime.answering.question.wording import held_terms
from rag_runtime.answering.verification.figures import in_one_notation
from rag_runtime.document import CELL_SEPARATOR
from rag_runtime.results import Passage
from rag_runtime.retrieval.analysis import ENGLISH
from rag_runtime.sentences import sentences
from rag_runtime.store.schemas import HEADING_SEPARATOR

MOST_SENTENCES = 3
SURROUNDINGS = 400  # characters on each side of a sentence


@dataclass(frozen=True)
class Sentence:
    passage: int  # its place among the passages, from 0
    start: int  # in the passage's text
    text: str
    terms: frozenset[str]


class Premises:
    def __init__(self, passages: Sequence[Passage | str]) -> None:
        self.texts = [encodable(one if isinstance(one, str) else one.text) for one in passages]
        self._contexts = [
            "" if isinstance(one, str) else encodable(f"{one.context}\n{one.document}") for one in passages
        ]
        self.terms = [_terms(self.with_context(number)) for number in range(len(passages))]
        self.sentences = [
            Sentence(number, start, text[start:end], frozenset(_terms(text[start:end])))
            for number, text in enumerate(self.texts)
            for start, end in sentences(text)
        ]
        holders = Counter(term for sentence in self.sentences for term in sentence.terms)
        self._rarity = {term: log(1 + len(self.sentences) / count) for term, count in holders.items()}

    def covering(self, wanted: set[str], passages: Collection[int]) -> list[Sentence]:
        """Returns the sentence that shares most with a claim, and then those that add most of what is left."""
        candidates = [sentence for sentence in self.sentences if sentence.passage in passages]
        chosen: list[Sentence] = []
        left = set(wanted)
        while candidates and len(chosen) < MOST_SENTENCES:
            best = max(
                candidates, key=lambda one: self._weight(one.terms & left) + self._weight(one.terms & wanted) / 4
            )
            if chosen and not best.terms & left:
                break
            chosen.append(best)
            candidates.remove(best)
            left -= best.terms
        return chosen

    def with_context(self, number: int) -> str:
        """Returns a passage under its headings, its table's header and its path."""
        return f"{self._contexts[number]}\n{self.texts[number]}".lstrip()

    def joined(self, chosen: list[Sentence]) -> str:
        """Returns the sentences as one premise, in the passages' order."""
        return " ".join(self._readable(one) for one in sorted(chosen, key=lambda one: (one.passage, one.start)))

    def around(self, sentence: Sentence) -> str:
        """Returns a premise of the sentence with its neighbours, under its passage's headings."""
        near = [
            one
            for one in self.sentences
            if one.passage == sentence.passage and abs(one.start - sentence.start) <= SURROUNDINGS
        ]
        headings = self._contexts[sentence.passage].partition("\n")[0].replace(HEADING_SEPARATOR, ", ")
        return (f"{headings}: " if headings else "") + self.joined(near)

    def cells(self, sentence: Sentence) -> list[tuple[str, str]]:
        """Returns a row's cells, each with its column's name. Prose and a header have none."""
        lines = self.with_context(sentence.passage).splitlines() if CELL_SEPARATOR in sentence.text else []
        header = next((line.strip() for line in lines if CELL_SEPARATOR in line), sentence.text)
        names, cells = (re.sub(r"^\||\|$", "", row).split("|") for row in (header, sentence.text))
        pairs = zip_longest(names, cells, fillvalue="") if header != sentence.text else ()
        return [(name.strip(), cell.strip()) for name, cell in pairs]

    def _readable(self, sentence: Sentence) -> str:
        """A model that was trained on prose reads a row best with each cell named by its column."""
        named = ", ".join(f"{name}: {cell}".lstrip(": ") for name, cell in self.cells(sentence) if cell)
        return in_one_notation(f"{named}." if named else " ".join(sentence.text.split()))

    def _weight(self, terms: Collection[str]) -> float:
        return sum(self._rarity[term] for term in sorted(terms))


def _terms(text: str) -> set[str]:
    return set(held_terms(in_one_notation(text), ENGLISH))


def encodable(text: str) -> str:
    """Returns the text, at the same length, without the lone surrogates that a tokenizer rejects."""
    return text.encode(errors="replace").decode()
