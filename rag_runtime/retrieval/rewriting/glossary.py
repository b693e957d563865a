"""Finds the abbreviations that a document defines, in its prose or in a list of terms.

Letters are matched to words as by Schwartz and Hearst (2003), but each word except the minor ones gives its initial.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rag_runtime.english.lexicon import FUNCTION_WORDS
from rag_runtime.retrieval.analysis import terms, unaccented

LONGEST_SHORT = 10  # characters, and so the most words that a long form has
LONGEST_FORM = 120
WORD = re.compile(r"[^\W_]+(?:['’]s\b)?")
_MIDDLE = rf"[\w&-]{{0,{LONGEST_SHORT - 2}}}"
_AFTER_ITS_WORDS = re.compile(rf"\( ?(?:the |an? |or )?[\"“'‘*]{{0,3}}(\w{_MIDDLE}\w)[\"”'’*]{{0,3}} ?[),;]")
_BEFORE_ITS_WORDS = re.compile(
    rf"([A-Z](?<![\w&-].){_MIDDLE}[A-Z\d])s?[\"”'’*]{{0,3}}(?: ?[(:|=–—]| -| stands for| means| is short for)"
    rf"(?=[\"“'‘* ]{{0,4}}(?:[Tt]he |[Aa]n? )?([^\W\d_][\w ’'&/-]{{3,{LONGEST_FORM}}}))"
)
_BOUNDARY = re.compile(r"[.;:|()]|\n\n")


class Abbreviation(NamedTuple):
    short: str
    long: str
    terms: tuple[str, ...]  # of the long form


class Glossary:
    """Holds a text's abbreviations, each with its first definition."""

    def __init__(self, text: str) -> None:
        self._by_short: dict[str, Abbreviation] = {}
        self._by_first_term: dict[str, list[Abbreviation]] = defaultdict(list)
        for short, long in _definitions(text):
            one = Abbreviation(short.removesuffix("s"), " ".join(long.split()), terms_by_word(long))
            if one.terms and self._by_short.setdefault(one.short.lower(), one) is one:
                self._by_first_term[one.terms[0]].append(one)

    def of_short(self, word: str) -> Abbreviation | None:
        """Returns the abbreviation that is written so, in any case and perhaps in the plural."""
        return self._by_short.get(word.lower()) or self._by_short.get(word.removesuffix("s").lower())

    def starting(self, words: tuple[str, ...]) -> Abbreviation | None:
        """Returns the abbreviation with the longest long form that those terms start with."""
        fitting = (one for one in self._by_first_term.get(words[0], ()) if words[: len(one.terms)] == one.terms)
        return max(fitting, key=lambda one: len(one.terms), default=None)


def terms_by_word(text: str) -> tuple[str, ...]:
    """Returns one term for each word that is not a stop word."""
    return tuple(own[0] for word in WORD.findall(text) if (own := terms(word.lower())))


def _definitions(text: str) -> Iterator[tuple[str, str]]:
    for found in _AFTER_ITS_WORDS.finditer(text):
        if sum(map(str.isupper, short := found[1])) > 1:
            before = _BOUNDARY.split(text[max(0, found.start() - LONGEST_FORM) : found.start()])[-1]
            words = list(WORD.finditer(before))[-2 * len(short) :]
            phrases = (before[word.start() : words[-1].end()] for word in words)
            if long := next((phrase for phrase in phrases if _stands_for(short, phrase)), None):
                yield short, long
    for found in _BEFORE_ITS_WORDS.finditer(text):
        if _stands_for(found[1], long := found[2].strip(" ’'")):
            yield found[1], long


def _stands_for(short: str, phrase: str) -> bool:
    letters, words = "".join(_plain_words(short.removesuffix("s"))), _plain_words(phrase)
    return (
        words[0][0] == letters[0]
        and words[0] not in FUNCTION_WORDS
        and letters not in words
        and len(phrase) > 2 * len(letters)
        and _is_subsequence([word[0] for word in words if word not in FUNCTION_WORDS], letters)
        and _is_subsequence(letters, "".join(words))
    )


def _plain_words(text: str) -> list[str]:
    return WORD.findall(unaccented(text).lower()) or [text]


def _is_subsequence(some: Sequence[str], others: str) -> bool:
    remaining = iter(others)
    return all(letter in remaining for letter in some)
