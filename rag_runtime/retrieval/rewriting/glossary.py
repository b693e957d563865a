"""Finds the abbreviations that a document defines, in its prose or in a list of terms.

Letters are matched to words as by Schwartz and Hearst (2003), but each word except the minor ones gives its initial.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rag_runtime.english.lexicon import FUNCTION_WORDS
from rag_runtime.retrieval.analysis import terms, unaccented

LONGEST_SHORT = 10  # characters; its long form may have twice as many words
LONGEST_FORM = 120
WORD = re.compile(r"[^\W_]+(?:['’]s\b)?")
_SHORT = rf"\w[\w&-]{{0,{LONGEST_SHORT - 2}}}\w"
_MARKS = r"[\"“”'‘’*`]{0,3}"
_AFTER_ITS_WORDS = re.compile(
    rf"\( ?(?:the |an? |or )?{_MARKS}({_SHORT}){_MARKS} ?[),;]|\| ?({_SHORT})(?= ?\|| ?\n|\Z)"
)
_BEFORE_ITS_WORDS = re.compile(
    rf"((?=[A-Z])(?<![\w&-]){_SHORT}){_MARKS}(?: ?[(:|=–—\t]| -| stands for| means| is short for)"
    rf"(?={_MARKS} ?{_MARKS}(?:[Tt]he |[Aa]n? )?([^\W\d_][\w ,’'&/-]{{3,{LONGEST_FORM}}}))"
)
_BOUNDARY = re.compile(r"[.;:|()]|\n\n")
_SENTENCE_GOES_ON = re.compile(r"\S* ?\([^()]*\),? [a-z]")
_MINOR_WORDS = frozenset(["a", "an", "and", "for", "in", "of", "on", "or", "the", "to"])


class Abbreviation(NamedTuple):
    short: str
    long: str
    is_entry: bool  # it has a line of its own, as in a glossary, and is not defined in passing

    @property
    def terms(self) -> tuple[str, ...]:
        return terms_by_word(self.long)


class Glossary:
    """Holds a text's abbreviations, each with its first definition."""

    def __init__(self, text: str) -> None:
        self._by_short: dict[str, Abbreviation] = {}
        self._by_first_term: dict[str, list[tuple[tuple[str, ...], Abbreviation]]] = defaultdict(list)
        for one in _definitions(text):
            if (own := one.terms) and self._by_short.setdefault(one.short.lower(), one) is one:
                self._by_first_term[own[0]].append((own, one))

    def of_short(self, word: str) -> Abbreviation | None:
        """Returns the abbreviation that is written so, in any case and perhaps in the plural."""
        return self._by_short.get(word.lower()) or self._by_short.get(word.removesuffix("s").lower())

    def starting(self, words: tuple[str, ...]) -> Abbreviation | None:
        """Returns the abbreviation with the longest long form that those terms start with."""
        fitting = [(len(own), one) for own, one in self._by_first_term.get(words[0], ()) if words[: len(own)] == own]
        return max(fitting)[1] if fitting else None


def terms_by_word(text: str) -> tuple[str, ...]:
    """Returns a term for each word, except for "and" and the articles, which people leave out."""
    words = (word for word in WORD.findall(text.lower()) if word not in ("a", "an", "and", "the"))
    return tuple([*terms(word), word][0] for word in words)


def _definitions(text: str) -> Iterator[Abbreviation]:
    for found in _AFTER_ITS_WORDS.finditer(text):
        if _has_capitals(short := found[1] or found[2]):
            before = _BOUNDARY.split(text[max(0, found.start() - LONGEST_FORM) : found.start()])[-1]
            words = list(WORD.finditer(before))[-2 * len(short) :]
            phrases = [before[word.start() : words[-1].end()] for word in words[: 1 if found[2] else None]]
            yield from _first_that_fits(short, phrases, text, found.start(), is_in_brackets=bool(found[1]))
    for found in _BEFORE_ITS_WORDS.finditer(text):
        if _has_capitals(short := found[1]):
            words = list(WORD.finditer(found[2]))[: 2 * len(short)]
            whole, *shorter = (found[2][: word.end()] for word in reversed(words))
            # Where the phrase may run on, only the initials can tell its end.
            phrases = [whole, *(phrase for phrase in shorter if _has_the_initials(short, phrase))]
            yield from _first_that_fits(short, phrases, text, found.start(), is_in_brackets=False)


def _first_that_fits(short: str, phrases: list[str], text: str, at: int, *, is_in_brackets: bool) -> list[Abbreviation]:
    long = next((phrase for phrase in phrases if _stands_for(short, phrase)), "")
    if not long or (len(short) == 2 and long.istitle() and not is_in_brackets):  # "PM: Paul Miller" names a person
        return []
    lead = text[max(0, at - LONGEST_FORM) : at].rpartition("\n")[2]
    is_in_passing = WORD.search(lead.replace(long, "")) or _SENTENCE_GOES_ON.match(text, at, at + LONGEST_FORM)
    return [Abbreviation(short.removesuffix("s"), " ".join(long.split()), not is_in_passing)]


def _has_capitals(short: str) -> bool:
    return sum(map(str.isupper, short)) > 1


def _stands_for(short: str, phrase: str) -> bool:
    letters, words = _letters(short), _plain_words(phrase)
    if letters in words or len(phrase) <= 2 * len(letters):
        return False
    return _has_the_initials(short, phrase) or (
        words[0][0] == letters[0]
        and FUNCTION_WORDS.isdisjoint([words[0], words[-1]])
        and _is_subsequence([word[0] for word in words if word not in FUNCTION_WORDS], letters)
        and _is_subsequence(letters, "".join(words))
    )


def _has_the_initials(short: str, phrase: str) -> bool:
    """Returns whether the letters are the initials of all the words, or of all but the minor ones between them."""
    words = _plain_words(phrase)
    major = [word for at, word in enumerate(words) if word not in _MINOR_WORDS or at in (0, len(words) - 1)]
    return _letters(short) in ("".join(word[0] for word in own) for own in (words, major))


def _letters(short: str) -> str:
    return "".join(_plain_words(short.removesuffix("s")))


def _plain_words(text: str) -> list[str]:
    return WORD.findall(unaccented(text).lower()) or [text]


def _is_subsequence(some: Sequence[str], others: str) -> bool:
    remaining = iter(others)
    return all(letter in remaining for letter in some)
