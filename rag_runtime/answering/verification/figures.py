"""Compares the figures of a claim with those of its passages, which an entailment model does poorly."""

import re
from collections.abc import Sequence
from decimal import Decimal

from rag_runtime.answering.question.wording import subject_terms
from rag_runtime.document import CELL_SEPARATOR
from rag_runtime.english.lexicon import MONTHS
from rag_runtime.retrieval.analysis import ENGLISH

_NUMBER = re.compile(r"\d{1,2}:\d\d(?!\d)|\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?")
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
_SCALES = {"million": 10**6, "billion": 10**9}
_NEGATIVE = re.compile(rf"(?:^|(?<=[\s(|]))[-−]([$£€¥]?)({_NUMBER.pattern})")
_BELOW_ZERO = re.compile(
    r"\b(?:minus|negative|below|f[ae]ll|drop|down|de(?:creas|clin|ficit)|los[st]|lower|reduc)", re.I
)


def in_one_notation(text: str) -> str:
    """Rewrites dates as "5 March 2024", times as "5 pm" or "5:30 pm", and round millions in words."""

    def clock(found: re.Match[str]) -> str:
        hour, half = int(found[1]), (found[3] or "").lower() or ("p" if int(found[1]) > 12 else "")
        minutes = "" if found[2] in (None, "00") else f":{found[2]}"
        return f"{hour - 12 * (hour > 12)}{minutes}{f' {half}m' * bool(half)}" if found[2] or found[3] else found[0]

    def scaled(found: re.Match[str]) -> str:
        value = _value(found[0])
        name = "billion" if value >= _SCALES["billion"] else "million"
        return f"{(value / _SCALES[name]).normalize():f} {name}"

    text = re.sub(r"\b(\d{4})-(0[1-9]|1[0-2])-(\d\d)\b", lambda d: f"{int(d[3])} {MONTHS[int(d[2]) - 1]} {d[1]}", text)
    text = re.sub(r"(?i)(?<![\d:.,])([01]?\d|2[0-3])(?::([0-5]\d))?(?![\d:])(?: ?([ap])\.?m\b)?", clock, text)
    return re.sub(r"(?<![\d,.])\d{1,3}(?:,\d{3})?,\d00,000(?!\d|[,.]\d)", scaled, text)


def missing_figure(claim: str, source: str) -> str | None:
    """Returns a number of the claim that the source has neither in digits nor in words."""
    known = set(_numbers(source))
    known |= {Decimal(_IN_WORDS.get(tens, 0) + _IN_WORDS[word]) for tens, word in _SPELLED.findall(source.lower())}
    return next((written for value, written in _numbers(claim).items() if value not in known), None)


def reversed_sign(claim: str, sentence: str) -> str | None:
    """Returns a number that has a minus in only one of the two, where the other does not say so in words."""
    for signed, other in ((claim, sentence), (sentence, claim)):
        minus, theirs = ({_value(found[1]) for found in _NEGATIVE.findall(text)} for text in (signed, other))
        plain = _numbers(_NEGATIVE.sub(" ", signed))
        for value, written in _numbers(other).items():
            if value in minus - theirs - plain.keys() and not _BELOW_ZERO.search(other) and f"({written})" not in other:
                return written
    return None


def from_another_column(claim: str, cells: Sequence[tuple[str, str]]) -> str | None:
    """Returns a number that a row has only outside the columns which the claim names. A cell is (column, text)."""
    words, stated = set(subject_terms(claim, ENGLISH)), _numbers(claim)
    numeric = [(set(subject_terms(column, ENGLISH)), _numbers(text)) for column, text in cells[1:] if _numbers(text)]
    named = [values for terms, values in numeric if terms and terms <= words]
    if not named or any(stated.keys() & values.keys() for values in named):
        return None
    return next((written for value, written in stated.items() if any(value in values for _, values in numeric)), None)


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
    return Decimal(written.replace(",", "").replace(":", "."))
