"""Text to the terms of the keyword index. Chunks and questions go through the same function."""

import threading
import unicodedata

import regex
import Stemmer

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = regex.compile(rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+(?:(?<=\d)[.,]\d+)*", regex.VERSION1)
_UNSPACED_RUN = regex.compile(rf"[{_UNSPACED}]+")
# Words that are also names or symbols ("IT", "US", "WHO", vitamin "A") are kept when written in capitals.
_STOP_WORDS = frozenset(
    "a an and are as at be been but by did do does for from had has have how i if in into is it its of on or s "  # noqa: SIM905
    "such that the their then there these they this to was were what when where which who whom why will with".split()
)
_per_thread = threading.local()  # a stemmer is not thread-safe


def terms(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text)
    words = [
        folded.replace(",", "")
        for word in _WORD.findall(text)
        if (folded := word.casefold()) not in _STOP_WORDS or (word.isupper() and word != "I")
    ]
    if not hasattr(_per_thread, "stemmer"):
        _per_thread.stemmer = Stemmer.Stemmer("english")
    stems: list[str] = _per_thread.stemmer.stemWords(words)
    if not text.isascii():
        # Scripts without spaces are indexed as characters and pairs of them, which needs no dictionary.
        for run in _UNSPACED_RUN.findall(text):
            stems += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
    return stems
