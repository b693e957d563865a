"""Text to the terms of the keyword index. Chunks and questions go through the same function."""

import re
import threading
import unicodedata

import regex
import Stemmer
from anyascii import anyascii

ENGLISH = "en"

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = regex.compile(rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+(?:(?<=\d)[.,]\d+)*", regex.VERSION1)
_MIXED = re.compile(r"\d[^\d.]|[^\d.]\d")
_LETTERS_OR_NUMBER = re.compile(r"\d[\d.]*|\D+")
_UNSPACED_RUN = regex.compile(rf"[{_UNSPACED}]+")
_ACCENTED = regex.compile(r"[\p{Latin}--\p{ASCII}]\p{M}*|(?<=[a-zA-Z])\p{M}+", regex.VERSION1)
# Words that are also names or symbols ("IT", "US", "WHO", vitamin "A") are kept when written in capitals.
_STOP_WORDS = frozenset(
    "a an and are as at be been but by did do does for from had has have how i if in into is it its of on or s "  # noqa: SIM905
    "such that the their then there these they this to was were what when where which who whom why will with".split()
)
_per_thread = threading.local()  # a stemmer is not thread-safe


def terms(text: str, *languages: str) -> list[str]:
    """Stemmed as English, or as each of those languages in turn, without the stems that an earlier one gave."""
    text = unicodedata.normalize("NFKC", text)
    words = [
        folded.replace(",", "")
        for word in _WORD.findall(text)
        if (folded := word.casefold()) not in _STOP_WORDS or (word.isupper() and word != "I")
    ]
    # "FY2018" and "2023Q2" are also found by their parts.
    words = [
        part
        for word in words
        for part in ([word, *_LETTERS_OR_NUMBER.findall(word)] if _MIXED.search(word) else (word,))
    ]
    found: list[str] = []
    for language in languages or (ENGLISH,):
        earlier = set(found)
        found += [stem for stem in stems(words, language) if stem not in earlier]
    if not text.isascii():
        # Scripts without spaces are indexed as characters and pairs of them, which needs no dictionary.
        for run in _UNSPACED_RUN.findall(text):
            found += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
    return found


def unaccented(text: str) -> str:
    """Returns the text with its Latin letters as ASCII, so "Łódź" becomes "Lodz". Other scripts stay as they are."""
    return text if text.isascii() else _ACCENTED.sub(lambda found: anyascii(found[0]), text)


def stems(words: list[str], language: str) -> list[str]:
    """Returns the stems of words in lower case, or the words themselves if the language has no stemmer."""
    stemmers = vars(_per_thread)
    if language not in stemmers:
        try:
            stemmers[language] = Stemmer.Stemmer(language)
        except KeyError:
            stemmers[language] = None
    return stemmers[language].stemWords(words) if stemmers[language] else words
