"""Joins a line to the next, mending a word that was broken between them."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from rag_assets.parsing.pdf.characters import SOFT_HYPHEN, UNSPACED_SCRIPT
from rag_runtime.english.lexicon import is_ordinary

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_HEAD = re.compile(r"[^\W\d_]+$")
_TAIL = re.compile(r"[^\W\d_]+")
_HYPHENS = ("-", "‐")
_ENDINGS = ("able", "ability", "less", "ness", "ship", "wise", "ion", "ions", "led", "ted", "red", "ring", "ting")
_PREFIXES = ("ex", "co", "non", "anti", "semi")
_CONJUNCTIONS = {"and", "or", "to", "und", "oder"}  # "short- and long-term"


class LineJoiner:
    """Knows how the document spells its words where they are not broken."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._words: Counter[str] = Counter()
        breaks = []
        head = ""
        for line in lines:
            words = _WORD.findall(line.lower())
            if head and words:
                breaks.append((head, words.pop(0).partition("-")[0]))
            head = words.pop().rpartition("-")[2] if words and line.endswith((*_HYPHENS, SOFT_HYPHEN)) else ""
            self._words.update(words)
        for compound in [word for word in self._words if word.count("-") > 1]:
            self._words.update(map("-".join, pairwise(compound.split("-"))))
        # Word processors and browsers break lines only at hyphens that belong there.
        mended = sum(head + tail in self._words for head, tail in breaks)
        kept = sum(f"{head}-{tail}" in self._words for head, tail in breaks)
        self._breaks_words = kept < 3 or mended > kept / 2

    def ending(self, line: str, following: str) -> str:
        """The line as it should be written for `following` to come straight after it."""
        if line.endswith(SOFT_HYPHEN):
            return line[:-1]
        if line.endswith(_HYPHENS) and line[-2:-1].strip():
            return self._at_hyphen(line, following)
        if line.endswith(("–", "—", "/")) and line[-2:-1].strip():
            return line
        return line if UNSPACED_SCRIPT.match(line[-1]) and UNSPACED_SCRIPT.match(following) else line + " "

    def _at_hyphen(self, line: str, following: str) -> str:
        before, after = _HEAD.search(line[-40:-1]), _TAIL.match(following)
        if not before or not after:
            return line
        head, tail = before[0].lower(), after[0].lower()
        whole, hyphenated = self._words[head + tail], self._words[f"{head}-{tail}"]
        if whole or hyphenated:
            return line[:-1] if whole > hyphenated else line
        if tail in _CONJUNCTIONS:
            return line + " "
        in_compound = line[: -len(head) - 1].endswith("-") or following[len(tail) :].startswith("-")
        case_changes = after[0][0].isupper() != before[0][-1].isupper()
        both_words = min(len(head), len(tail)) > 2 and head in self._words and tail in self._words
        # English breaks "maintenance" and has no "parttime".
        is_compound = not is_ordinary(head + tail) and _is_word(tail) and (_is_word(head) or head in _PREFIXES)
        belongs = is_compound or len(head) == 1 or in_compound or case_changes or both_words or not self._breaks_words
        return line if belongs else line[:-1]


def _is_word(part: str) -> bool:
    return len(part) > 2 and is_ordinary(part) and part not in _ENDINGS
