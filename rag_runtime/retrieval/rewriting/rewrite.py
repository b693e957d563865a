"""Holds a question as it is searched for, with what was changed in it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Rewrite:
    question: str  # with its spelling corrected
    corrections: dict[str, str] = field(default_factory=dict)  # by the word as it was typed
    accented: tuple[str, ...] = ()  # terms to search for as well
    other_forms: dict[str, str] = field(default_factory=dict)  # of abbreviations, by the form that was typed
    borrowed_from: str = ""  # a document that defines one of those only in passing, and is not the best hit's

    @property
    def searched(self) -> str:
        """Gives the question with its abbreviations in the documents' forms."""
        return reworded(self.question, self.other_forms)

    @property
    def notes(self) -> list[str]:
        """Gives a sentence on each change that the person who asked should know of."""
        return [f'"{typed}" was read as "{meant}".' for typed, meant in (self.corrections | self.other_forms).items()]


def reworded(text: str, other_forms: Mapping[str, str]) -> str:
    """Returns the text with each of those phrases in its other form."""
    typed = "|".join(map(re.escape, sorted(other_forms, key=len, reverse=True)))
    return re.sub(rf"(?<![\w&])(?:{typed})(?![\w&])", lambda found: other_forms[found[0]], text) if typed else text
