"""Text to the terms of the keyword index. Chunks and questions go through the same function."""

import re
import threading
import unicodedata
from functools import lru_cache

import regex
import Stemmer
from anyascii import anyascii

ENGLISH = "en"
REMEMBERED_WORDS = 50_000

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
# Naming the ASCII characters first doubles the speed.
_WORD = regex.compile(rf"[a-zA-Z0-9[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]]+(?:(?<=\d)[.,]\d+)*", regex.VERSION1)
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
    words = [part for word in _WORD.findall(text) for part in _parts(word)]
    found: list[str] = []
    for language in languages or (ENGLISH,):
        earlier = set(found)
        found += [stem for stem in stems(words, language) if stem not in earlier]
    if not text.isascii():
        # Scripts without spaces are indexed as characters and pairs of them, which needs no dictionary.
        for run in _UNSPACED_RUN.findall(text):
            found += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
    return found


@lru_cache(REMEMBERED_WORDS)
def _parts(word: str) -> tuple[str, ...]:
    """Returns nothing for a stop word. "FY2018" and "2023Q2" are also found by their parts."""
    folded = word.casefold().replace(",", "")
    if folded in _STOP_WORDS and (not word.isupper() or word == "I"):
        return ()
    return (folded, *_LETTERS_OR_NUMBER.findall(folded)) if _MIXED.search(folded) else (folded,)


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
