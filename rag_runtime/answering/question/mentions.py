"""Finds the names, years, versions and identifiers in a question."""

import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from rag_runtime.answering.question.matching import has_identifier, has_word, has_year, words_of_name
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
_BEFORE_AN_AMOUNT = re.compile(r"top|first|last|next|over|under|above|below|least|most|after|before|within|only|aged?")
_ASIDE = re.compile(r"\((?:in|formerly|also|aka|i\.e|e\.g)\b[^()]*\)|\bin (?:USD|GBP|EUR)\b")
_PREFIX = re.compile(r"pre|re|un|non|multi|sub|co|de|auto|bi|inter|cross|semi|hyper|meta")
_GERMAN_NOUN = re.compile(
    r"(?:\b(?:das|die|der|de[mns]|k?eine?[mnrs]?|im|am|zu[mr]|vom|beim|(?:[Ww]elch|viel|dies|sein|ihr)e?[mnrs]?"
    r"|\w+(?:ig|lich|isch|al|ß|end)e[mnrs]?)(?: [a-zäöü]+e[mnrs]?)? \w+|(?:ung|heit|keit|ion|schaft|tät)(?:en)?)$"
)


class Mention(NamedTuple):
    text: str
    kind: Literal["name", "year", "identifier"]
    start: int
    end: int
    is_owner: bool = False  # as Target is in "Target's margin", where the ordinary word would not do

    def is_in(self, text: str) -> bool:
        """Returns whether the text has it, in any of the ways that it is usually written."""
        if self.kind == "name":
            return all(self.words_in(text))
        return has_year(text, self.text) if self.kind == "year" else has_identifier(text, self.text)

    def words_in(self, text: str) -> list[bool]:
        """Returns, for each word of a name, whether the text has it."""
        return words_of_name(text, self.text, needs_capital=self.is_owner)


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
            found += _numbered(question, token, usage)
        elif (
            re.fullmatch("[A-HJ-Z]", token[0])
            and trusts_capitals
            and (thing := re.search(r"(?<=\w )(\w{3,}) $", question[: token.start()][-40:]))
        ):
            if thing[1].lower() not in FUNCTION_WORDS and not question.startswith(".", token.end(), len(question) - 1):
                start = token.start() - len(thing[0])  # "Plan C"
                found = [one for one in found if one.end <= start]
                found.append(Mention(question[start : token.end()], "identifier", start, token.end()))
        elif _is_name(question, token, language, usage, trusts_capitals):
            start = token.start()
            if found and found[-1].kind == "name" and question[found[-1].end : start] == " ":
                start = found.pop().start
            is_owner = bool(re.match(r"['’]s\b", question[token.end() :]))
            found.append(Mention(question[start : token.end()], "name", start, token.end(), is_owner))
    return found


def _numbered(question: str, token: re.Match[str], usage: Callable[[], str]) -> Iterator[Mention]:
    word, before, after = token[0], question[max(0, token.start() - 40) : token.start()], question[token.end() :]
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
    ) or (not is_amount and re.fullmatch(r"\d+(\.\d+)?", word) and _is_numbered_thing(before, word, usage)):
        yield Mention(word, "identifier", *token.span())


def _is_numbered_thing(before: str, number: str, usage: Callable[[], str]) -> bool:
    """Returns whether a number after the last word tells things apart, as after "Windows" and not after "about"."""
    found = re.search(r"(?<=\w )([^\W\d]{3,}) $", before)
    if not found or found[1].lower() in FUNCTION_WORDS or _BEFORE_AN_AMOUNT.fullmatch(found[1]) or found[1] in MONTHS:
        return False
    word = found[1]
    is_name = not word.islower() or not is_ordinary(word) or ("." in number and is_proper(word))
    return is_name or bool(
        re.search(rf"(?:^|[.#] |\b(?:of|for|in|at|to|the) ){word} \d", usage(), re.IGNORECASE | re.MULTILINE)
    )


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
    # There a capital tells a name only in a word that is not found, and that has no sign of a noun.
    if language in _CAPITALISES_NOUNS:
        is_noun = _GERMAN_NOUN.search(question[: token.end()][-80:])
        return is_capitalised and not is_noun and not set(terms(token[0], language)) <= set(terms(usage(), language))
    if is_capitalised or language != ENGLISH or not word.isascii():
        return is_capitalised
    if is_proper(word) and (not is_ordinary(word) or re.match(r"['’]s\b", question[token.end() :])):
        return True
    used = re.findall(rf"(?<=[a-z,] ){word}\b", usage(), re.IGNORECASE)
    if is_ordinary(word):
        if used or not is_proper(word):
            return is_proper(word) and all(one[0].isupper() for one in used)
        # "on windows" names a system, if the documents have no such word.
        return bool(re.search(r"\b(?:on|under) $", question[: token.start()][-8:])) and not has_word(usage(), word)
    # A word that the dictionary lacks is a name, unless it is built of ordinary ones and written so, as "dataset" is.
    is_common = any(map(str.islower, used)) or (not used and has_word(usage(), word))
    return len(word) > 2 and not _is_derived(word.lower()) and not (is_common and _is_compound(word.lower()))


def _is_compound(word: str) -> bool:
    halves = ((word[:at], word[at:]) for at in range(2, len(word) - 2))
    return any(len(head) > 2 and is_ordinary(head) and is_ordinary(tail) for head, tail in halves)


def _is_derived(word: str) -> bool:
    prefixed = (word[at:] for at in range(2, len(word) - 4) if _PREFIX.fullmatch(word[:at]))
    return any(map(is_ordinary, [*terms(word)[:1], *prefixed]))
