"""Compares the figures of a claim with those of its passages, which an entailment model does poorly."""

import re
from collections.abc import Sequence
from decimal import Decimal

from rag_runtime.answering.question.wording import subject_terms
from rag_runtime.document import CELL_SEPARATOR
from rag_runtime.retrieval.analysis import ENGLISH

_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?")
_QUANTITY = re.compile(rf"([$£€¥]?) ?({_NUMBER.pattern}) ?(%|[^\W\d]*)")
_CLAUSE_BREAK = re.compile(r";|,? (?:while|whereas|but) |, (?:and|or) ")
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_IN_WORDS = (
    {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
    | {word: value for value, word in enumerate(_ORDINALS.split(), 1)}
    | {"once": 1, "single": 1, "twice": 2, "dozen": 12, "hundred": 100, "thousand": 1000}
)
_SPELLED = re.compile(rf"\b(?:({_TENS.replace(' ', '|')})[- ])?({'|'.join(_IN_WORDS)})\b")


def missing_figure(claim: str, source: str) -> str | None:
    """Returns a number of the claim that the source has neither in digits nor in words."""
    known = set(_numbers(source))
    known |= {Decimal(_IN_WORDS.get(tens, 0) + _IN_WORDS[word]) for tens, word in _SPELLED.findall(source.lower())}
    return next((written for value, written in _numbers(claim).items() if value not in known), None)


def misplaced_figure(claim: str, sentences: Sequence[str]) -> str | None:
    """Returns a number that the claim takes from one clause or row, while its words are those of another."""
    stated, words = _numbers(claim), set(subject_terms(_QUANTITY.sub(" ", claim), ENGLISH))
    parts = [part for one in sentences for part in ([one] if CELL_SEPARATOR in one else _CLAUSE_BREAK.split(one))]
    shared = {part: words.intersection(subject_terms(part, ENGLISH)) for part in parts}
    for currency, number, unit in _QUANTITY.findall(claim):
        homes = [part for part in parts if _value(number) in _numbers(part)]
        own = set[str]().union(*map(shared.__getitem__, homes))
        for part in parts if homes else ():
            is_row = CELL_SEPARATOR in part and all(CELL_SEPARATOR in home for home in homes)
            rivals = {
                _value(value)
                for before, value, after in _QUANTITY.findall(part)
                if is_row or ((currency or unit) and (before, after) == (currency, unit))
            }
            # One word may be all that names a row, but in prose it is often shared by chance.
            if rivals and rivals.isdisjoint(stated) and own <= shared[part] and len(shared[part] - own) > (not is_row):
                return str(number)
    return None


def _numbers(text: str) -> dict[Decimal, str]:
    return {_value(written): written for written in _NUMBER.findall(text)}


def _value(written: str) -> Decimal:
    return Decimal(written.replace(",", ""))
