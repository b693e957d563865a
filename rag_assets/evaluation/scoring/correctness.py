"""Tells from a question's labels, with no judge, whether a text answers it."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import regex

from rag_assets.evaluation.questions.locating import Letters, Located, Locator
from rag_assets.evaluation.questions.question import MARK, Question

Excerpt = Mapping[str, Any]  # a passage or a quote as it is stored, with its `document`, `text` and `pages`

CHARACTERS_READ = 700  # of a reply, so that quoting everything wins nothing
FEWEST_SHARED_LETTERS = 12
LONGEST_EXACT_ANSWER = 8  # words. A longer reference answer is a paraphrase, which no reply would repeat
_WORD = regex.compile(
    r"\d+(?:[.,]\d+)*|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\p{L}\p{M}--\p{Han}]+", regex.VERSION1
)


class Labels:
    """Judges by the evidence or, where a question has none, by a short reference answer or by its keywords."""

    def __init__(self, question: Question, locator: Locator) -> None:
        self._question = question
        self._locator = locator
        answer = question.answer or ""
        phrases = [answer] if answer and len(answer.split()) <= LONGEST_EXACT_ANSWER else question.keywords
        self._phrases = [found for phrase in phrases if (found := words(phrase)).strip()]

    @cached_property
    def evidence(self) -> list[Located]:
        return self._locator.locate(self._question)[0]

    @property
    def name_the_answer(self) -> bool:
        return self._question.answerable and bool(self._question.evidence or self._phrases)

    def are_met_by(self, passage: Excerpt) -> bool:
        if self.evidence:
            return any(_is_at(passage, item) for item in self.evidence)
        return self._are_said_in(passage["text"])

    def accept(self, text: str, quotes: Sequence[Excerpt]) -> bool | None:
        """Returns whether a reply is right, or None if the labels cannot tell."""
        read, is_mark = _first_characters(quotes), self._question.labelled_by == MARK
        if is_mark and self.evidence and not any(item.places for item in self.evidence):
            return None  # the text that was marked has been edited since, which says nothing of today's reply
        if self.evidence:
            # A passage that was pointed at may hold the very sentence that was rejected.
            rejected = [Letters(one.quote).text for one in self._question.wrong if one.quote]
            others = (
                one for one, whole in zip(read, quotes, strict=False) if Letters(whole["text"]).text not in rejected
            )
            return any(map(self.are_met_by, others))
        if self._phrases:
            return self._are_said_in(text[:CHARACTERS_READ])
        wrong = self._locator.find(self._question.wrong)[0]
        is_known_wrong = (wrong or is_mark) and all(any(_is_at(quote, item) for item in wrong) for quote in read)
        return False if is_known_wrong else None

    def _are_said_in(self, text: str) -> bool:
        said = words(text)
        return bool(self._phrases) and all(phrase in said for phrase in self._phrases)


def words(text: str) -> str:
    """Returns whole words and numbers between spaces, so that "25" is not found in "2025" nor "12" in "1.2"."""
    return f" {' '.join(_WORD.findall(unicodedata.normalize('NFKC', text).casefold())).replace(',', '')} "


def _first_characters(quotes: Sequence[Excerpt]) -> list[Excerpt]:
    read: list[Excerpt] = []
    left = CHARACTERS_READ
    for quote in quotes:
        if left > 0:
            read.append({**quote, "text": quote["text"][:left]})
        left -= len(quote["text"])
    return read


def _is_at(excerpt: Excerpt, item: Located) -> bool:
    evidence = item.evidence
    if excerpt["document"] not in item.documents:
        return False
    if evidence.page:
        return evidence.page in excerpt["pages"]
    return not evidence.quote or _overlap(Letters(evidence.quote).text, Letters(excerpt["text"]).text)


def _overlap(label: str, text: str) -> bool:
    """Returns whether two spans of one document share at least half of the shorter one."""
    shorter = min(len(label), len(text))
    least = max(1, min(FEWEST_SHARED_LETTERS, len(label)), math.ceil(shorter / 2))
    if shorter < least:
        return False
    return (
        label in text
        or text in label
        or any(text.endswith(label[:size]) or text.startswith(label[-size:]) for size in range(least, shorter))
    )
