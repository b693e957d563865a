"""Finds the names, years, versions and identifiers in a question, and tells whether a text has them too."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from rag_runtime.english.lexicon import FUNCTION_WORDS, MONTHS, is_ordinary, is_proper
from rag_runtime.retrieval.analysis import ENGLISH, terms, unaccented

MOST_MENTIONS = 40
_CAPITALISES_NOUNS = ("de", "lb")
LABELS = (
    "clause|section|article|paragraph|rule|schedule|appendix|chapter|table|figure|step|item|note|version|release"
    "|error|code|invoice|order|ticket|part|room|form|level|stage|phase|tier|season|episode|no|number"
)
_LETTERS = r"[A-Za-z\dÀ-ÖØ-öø-ԯḀ-ỿ]+"  # of the scripts that have capitals
_OPTION = r"(?<![\w-])--[a-z][a-z\d]*(?:-[a-z\d]+)*"
_TOKEN = re.compile(rf"{_OPTION}|{_LETTERS}(?:(?:[_&]|[-./](?=\d)|(?<=\d)-(?=[A-Z])|(?<=\d),(?=\d{{3}}\b)){_LETTERS})*")
_YEAR = re.compile(r"(?:(?i:fy|cy)-?)?((?:1[5-9]|20)\d\d)(?:-?[QH]\d)?|(?i:fy)(\d\d)|[QH]\d((?:19|20)\d\d)")
_QUANTITY = re.compile(r"[\d.,/-]+(?:[a-z]{1,7}|[KMGT]i?B|[kMG]?Wh?|[kMG]?Hz|V)?")
_UNIT = re.compile(r" ?(?:%|[a-z]+s\b|[kmcg]?[mgwb]h?\b|square\b|people\b|feet\b)", re.IGNORECASE)
_ASIDE = re.compile(r"\((?:in|formerly|also|aka|i\.e|e\.g)\b[^()]*\)|\bin (?:USD|GBP|EUR)\b")
_PREFIX = re.compile(r"pre|re|un|non|multi|sub|co|de|auto|bi|inter|cross|semi|hyper|meta")
_ADJECTIVE_ENDING = re.compile(r"(?<=\w{4})(?:ians?|ans?|ese|ish|ia|[aeiyns]){1,2}$")
_GERMAN_NOUN = re.compile(
    r"(?:\b(?:das|die|der|de[mns]|k?eine?[mnrs]?|im|am|zu[mr]|vom|beim|(?:[Ww]elch|viel|dies|sein|ihr)e?[mnrs]?"
    r"|\w+(?:ig|lich|isch|al|ß|end)e[mnrs]?)(?: [a-zäöü]+e[mnrs]?)? \w+|(?:ung|heit|keit|ion|schaft|tät)(?:en)?)$"
)
_MONTHS = [name.lower() for name in MONTHS]
_ORDINALS = {"1": "first", "2": "second", "3": "third", "4": "fourth"}
_MINOR_WORDS = r"(?:(?:of|and|for|the|&)\s+)?"


class Mention(NamedTuple):
    text: str
    kind: Literal["name", "year", "identifier"]
    start: int
    end: int
    is_owner: bool = False  # as Target is in "Target's margin", where the ordinary word would not do

    def is_in(self, text: str) -> bool:
        """Returns whether the text has it, in any of the ways that it is usually written."""
        if self.kind != "name":
            return bool(_written_forms(self.text, self.kind).search(unaccented(text)))
        return all(self.words_in(text))

    def words_in(self, text: str) -> list[bool]:
        """Returns, for each word of a name, whether the text has it."""
        text, words = unaccented(text).replace("_", " "), unaccented(self.text).split()
        initials = "".join(word[0] for word in words).upper()
        if len(words) > 1 and re.search(rf"(?i:\b{re.escape(''.join(words))})|\b{re.escape(initials)}\b", text):
            return [True] * len(words)
        if words[0].lower() in _MONTHS and len(words) == 1 and _spans_month(words[0].lower(), text):
            return [True]
        if self.is_owner and len(words) == 1 and is_ordinary(words[0]):
            return [bool(re.search(rf"\b(?:{words[0].capitalize()}|{words[0].upper()})\b", text))]
        return [bool(_name_forms(word).search(text)) or _roots(word) <= _roots(text) for word in words]


def mentions_in(question: str, language: str = ENGLISH, usage: Callable[[], str] = str) -> list[Mention]:
    """Returns what a question names, in order.

    `usage` gives text from the documents, whose capitals tell a name that was typed without any.
    """
    question = _ASIDE.sub(lambda aside: " " * len(aside[0]), question)
    tokens = list(_TOKEN.finditer(question))
    plain = [token[0] for token in tokens[1:] if token[0].lower() in FUNCTION_WORDS - {"i", "us", "it", "who"}]
    # In A Question Typed Like This, capitals say nothing.
    is_title = all(not token[0][0].islower() for token in tokens if token[0].lower() not in FUNCTION_WORDS)
    trusts_capitals = (
        not (is_title and (any(word[0].isupper() for word in plain) or (not plain and len(tokens) > 3)))
        and not question.isupper()
    )
    found: list[Mention] = []
    for token in tokens:
        if len(found) == MOST_MENTIONS:
            break
        if token[0].startswith("--") or "_" in token[0]:
            found.append(Mention(token[0], "identifier", *token.span()))
        elif any(map(str.isdigit, token[0])):
            found += _numbered(question, token)
        elif _is_name(question, token, language, usage, trusts_capitals):
            start = token.start()
            if found and found[-1].kind == "name" and question[found[-1].end : start] == " ":
                start = found.pop().start
            is_owner = bool(re.match(r"['’]s\b", question[token.end() :]))
            found.append(Mention(question[start : token.end()], "name", start, token.end(), is_owner))
    return found


def _numbered(question: str, token: re.Match[str]) -> Iterator[Mention]:
    word, before, after = token[0], question[max(0, token.start() - 20) : token.start()], question[token.end() :]
    is_labelled = re.search(rf"(?:\b(?:{LABELS})\.? |[#§] ?)$", before, re.IGNORECASE)
    is_amount = re.search(r"[$£€¥] ?$", before) or (_UNIT.match(after) and not _YEAR.fullmatch(word))
    if (dated := _YEAR.fullmatch(word)) and not is_amount:
        yield Mention(dated[1] or dated[3] or f"20{dated[2]}", "year", *token.span())
    elif span := re.fullmatch(r"((?:19|20)\d\d)[-/](?:\d\d|\d{4})", word):
        yield Mention(span[1], "year", *token.span())
    elif re.fullmatch(r"\d[A-Z]", word):
        yield Mention(word, "name", *token.span())
    elif (
        not _QUANTITY.fullmatch(word)
        or (is_labelled and word[-1].isdigit())
        or (not is_amount and re.fullmatch(r"\d+(\.\d+){2,}|\d{4,}|\d{3,}-\d{3,}", word))
    ):
        yield Mention(word, "identifier", *token.span())
    elif not is_amount and re.fullmatch(r"\d+\.\d+", word):
        product = re.search(r"(\w+) $", before)  # "Python 3.9" is a version, and "about 3.9" is not
        if (
            product
            and len(product[1]) > 2
            and (product[1][0].isupper() or is_proper(product[1]) or not is_ordinary(product[1]))
        ):
            yield Mention(word, "identifier", *token.span())


def _is_name(question: str, token: re.Match[str], language: str, usage: Callable[[], str], capitals: bool) -> bool:
    word = unaccented(token[0])
    is_acronym = word.isupper() and capitals
    if (
        len(word) < 2
        or word in ("FY", "OK", "ASAP")
        or (word.lower() in FUNCTION_WORDS and not is_acronym)
        or question[token.end() :][:2] in ("'t", "’t")
    ):
        return False
    starts_a_sentence = not re.search(r"[\w,;&'’][ \"“'(-]*$", question[: token.start()][-8:])
    is_capitalised = capitals and word[0].isupper() and not starts_a_sentence
    if is_acronym or (capitals and word[1:] != word[1:].lower()):
        return True
    if (
        language in _CAPITALISES_NOUNS
    ):  # so a capital tells a name only in a word that is not found, with no sign of a noun
        is_noun = _GERMAN_NOUN.search(question[: token.end()][-80:])
        return is_capitalised and not is_noun and not set(terms(token[0], language)) <= set(terms(usage(), language))
    if is_capitalised or language != ENGLISH or not word.isascii():
        return is_capitalised
    if is_proper(word) and (not is_ordinary(word) or re.match(r"['’]s\b", question[token.end() :])):
        return True
    used = re.findall(rf"(?<=[a-z,] ){word}\b", usage(), re.IGNORECASE)
    if is_ordinary(word):
        return is_proper(word) and bool(used) and all(one[0].isupper() for one in used)
    # A word that the dictionary lacks is a name, unless it is built of ordinary ones and written so, as "dataset" is.
    is_common = any(map(str.islower, used)) or (not used and _roots(word) <= _roots(usage()))
    return len(word) > 2 and not _is_derived(word.lower()) and not (is_common and _is_compound(word.lower()))


def _is_compound(word: str) -> bool:
    halves = ((word[:at], word[at:]) for at in range(2, len(word) - 2))
    return any(len(head) > 2 and is_ordinary(head) and is_ordinary(tail) for head, tail in halves)


def _is_derived(word: str) -> bool:
    prefixed = (word[at:] for at in range(2, len(word) - 4) if _PREFIX.fullmatch(word[:at]))
    return any(map(is_ordinary, [*terms(word)[:1], *prefixed]))


def _spans_month(month: str, text: str) -> bool:
    """Returns whether the text has a range such as "November to March" with that month in it."""
    names = "|".join(_MONTHS)
    ranges = re.findall(rf"({names})(?: \d{{4}})? (?:to|and|until|through|[-–]) (?:\w+ )?({names})", text.lower())
    at = _MONTHS.index
    return any((at(month) - at(first)) % 12 <= (at(last) - at(first)) % 12 for first, last in ranges)


@lru_cache(64)
def _roots(text: str) -> frozenset[str]:
    """Returns stems under which "German" and "Germany" are the same name."""
    words = set(re.findall(r"[^\W_]+", text.casefold()))
    return frozenset(_ADJECTIVE_ENDING.sub("", stem) for word in words for stem in terms(word)[:1] or [word])


@lru_cache(256)
def _name_forms(word: str) -> re.Pattern[str]:
    """Returns a pattern for the word with or without spaces in it, and for the words that an acronym stands for."""
    spaced = r"[ .&-]?".join(map(re.escape, word.replace("&", "").replace("_", "")))
    forms = [rf"(?i:{spaced})(?![a-z])"]
    is_initials = len(word) in (3, 4) and word.islower() and not is_ordinary(word)
    letters = re.findall("[A-Z]", word.upper() if is_initials else word)
    if 2 <= len(letters) <= 6 and len(letters) >= len(word) - 1:
        # Two initials in lower case would match by chance.
        initials = rf"\w*[\s-]+{_MINOR_WORDS}".join(letters)
        forms.append(initials if len(letters) == 2 else f"(?i:{initials})")
        if len(letters) == len(word) == 4:
            forms.append(rf"{word[:2].title()}\w+ {word[2:].title()}")
    forms += {"USA": [r"U\.?S\b", "United States", "America"], "US": ["USA", "America"], "UK": ["Brit"]}.get(
        word.upper(), []
    )
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(forms)})")


@lru_cache(256)
def _written_forms(text: str, kind: str) -> re.Pattern[str]:
    if kind == "year":
        return re.compile(rf"(?<!\d)(?<!\d[.,]){text}(?!\d)|(?:\bF?Y ?|\bF|['’]|\b{text[:2]}\d\d[-–/]){text[2:]}\b")
    if text.startswith("--") or "_" in text:  # an option, or a name in code
        exact = re.escape(text).replace("_", "[_ ]" if text.islower() else "_")
        return re.compile(rf"(?<![^\W_]){exact}(?![^\W_]|[_-]\w)", re.IGNORECASE)
    number = re.sub(r"^[vV](?=\d)", "", text)
    parts = re.findall(r"\d+(?:\.\d+)*|[A-Za-z]+", number)
    body = r"[\W_]{0,3}".join(map(re.escape, parts))
    before = r"(?<![\d])(?<!\d\.)" if number[0].isdigit() else r"(?<![A-Za-z])"
    forms = [before + body + (r"(?!\d)" if number[-1].isdigit() else r"(?![A-Za-z])")]
    if quarter := re.fullmatch(r"[Qq]([1-4])", text):
        forms.append(rf"\b{_ORDINALS[quarter[1]]}[ -](?:fiscal )?quarter|\b{quarter[1]}Q")
    return re.compile("|".join(forms), re.IGNORECASE)
