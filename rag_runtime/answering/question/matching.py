"""Tells whether a text has a name, a year or an identifier, in any of the ways that it is usually written."""

import re
from functools import lru_cache

from rag_runtime.english.lexicon import MONTHS, is_ordinary
from rag_runtime.retrieval.analysis import terms, unaccented

_MONTHS = [name.lower() for name in MONTHS]
_ORDINALS = {"1": "first", "2": "second", "3": "third", "4": "fourth"}
_MINOR_WORDS = r"(?:(?:of|and|for|the|&)\s+)?"
_ALIASES = {"USA": [r"U\.?S\b", "United States", "America"], "US": ["USA", "America"], "UK": ["Brit"]}


def has_year(text: str, year: str) -> bool:
    short = rf"(?:\bF?Y ?|\bF|['’]|\b{year[:2]}\d\d[-–/]){year[2:]}\b"
    return bool(re.search(rf"(?<!\d)(?<!\d[.,]){year}(?!\d)|{short}", text))


def has_identifier(text: str, identifier: str) -> bool:
    return bool(_identifier_forms(unaccented(identifier)).search(unaccented(text)))


def words_of_name(text: str, name: str, *, needs_capital: bool = False) -> list[bool]:
    """Returns, for each word of the name, whether the text has it as a part of that name."""
    text, words = unaccented(text).replace("_", " "), unaccented(name).split()
    first, last = (re.escape(word.capitalize()) for word in (words[0], words[-1]))
    if len(words) > 1:
        initials = re.escape("".join(word[0] for word in words).upper())
        whole = rf"(?i:\b{r'[ -]?'.join(map(re.escape, words))})|\b{initials}\b|\b{first} \S+ {last}\b"
        if re.search(whole, text):
            return [True] * len(words)
        # Anna Berger and Tom Smith do not add up to Anna Smith.
        if len(words) == 2 and re.search(rf"\b{first} [A-Z][a-z]", text) and re.search(rf"[A-Z][a-z]+ {last}\b", text):
            return [False] * 2
    elif words[0].lower() in _MONTHS and _has_month(text, _MONTHS.index(words[0].lower())):
        return [True]
    elif needs_capital and is_ordinary(words[0]):
        return [bool(re.search(rf"\b(?:{first}|{first.upper()})\b", text))]
    return [bool(_name_forms(word).search(text)) or has_word(text, word) for word in words]


def has_word(text: str, word: str) -> bool:
    """Returns whether the text has the word in any inflection."""
    own = terms(word)
    return bool(own) and own[0] in _terms_of(text)


@lru_cache(32)
def _terms_of(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def _has_month(text: str, month: int) -> bool:
    """Returns whether the month is in a date in figures, is cut short, or lies in a range such as "May to July"."""
    if re.search(rf"\b\d{{4}}-{month + 1:02}\b|\b{MONTHS[month][:3]}\b", text):
        return True
    names = "|".join(_MONTHS)
    ranges = re.findall(rf"({names})(?: \d{{4}})? (?:to|and|until|through|[-–]) (?:\w+ )?({names})", text.lower())
    at = _MONTHS.index
    return any((month - at(first)) % 12 <= (at(last) - at(first)) % 12 for first, last in ranges)


@lru_cache(256)
def _name_forms(word: str) -> re.Pattern[str]:
    """Returns a pattern for the word with or without spaces in it, for its adjective, and for what it stands for."""
    spaced = r"[ .&-]?".join(map(re.escape, word.replace("&", "")))
    forms = [rf"(?i:{spaced})(?![a-z])", *_ALIASES.get(word.upper(), [])]
    if adjective := re.fullmatch(r"([A-Za-z]{4,}?)(?:ians?|ans?|ese|ish)", word):  # German, and Germany
        forms.append(rf"(?i:{adjective[1]}(?:any|ia|[aeoy])?)\b")
    elif place := re.fullmatch(r"([A-Za-z]{4,}?)(?:any|ia|[aeoy])?", word):
        forms.append(rf"(?i:{place[1]}e?(?:ians?|ans?|ese|ish))\b")
    is_initials = len(word) in (3, 4) and word.islower() and not is_ordinary(word)
    letters = re.findall("[A-Z]", word.upper() if is_initials else word)
    if 2 <= len(letters) <= 6 and len(letters) >= len(word) - 1:
        # Two initials in lower case would match by chance.
        initials = rf"\w*[\s-]+{_MINOR_WORDS}".join(letters)
        forms.append(initials if len(letters) == 2 else f"(?i:{initials})")
        if len(letters) == len(word) == 4:
            forms.append(rf"{word[:2].title()}\w+ {word[2:].title()}")
    return re.compile(rf"(?<![A-Za-z\d])(?:{'|'.join(forms)})")


@lru_cache(256)
def _identifier_forms(text: str) -> re.Pattern[str]:
    if text.startswith("--") or "_" in text:  # an option, or a name in code
        exact = re.escape(text).replace("_", "[_ ]" if text.islower() else "_")
        return re.compile(rf"(?<![^\W_]){exact}(?![^\W_]|[_-]\w)", re.IGNORECASE)
    number = re.sub(r"^[vV](?=\d)", "", text)
    body = r"[\W_]{0,3}".join(map(re.escape, re.findall(r"\d+(?:\.\d+)*|[^\W\d_]+", number)))
    before = r"(?<!\d)(?<!\d\.)" if number[0].isdigit() else r"(?<![A-Za-z])"
    forms = [before + body + (r"(?!\d)" if number[-1].isdigit() else r"(?![A-Za-z])")]
    if quarter := re.fullmatch(r"[Qq]([1-4])", text):
        forms.append(rf"\b{_ORDINALS[quarter[1]]}[ -](?:fiscal )?quarter|\b{quarter[1]}Q")
    return re.compile("|".join(forms), re.IGNORECASE)
