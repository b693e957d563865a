"""Writes formatting that changes meaning as plain text, the same way for every format."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

Look = Literal["plain", "raised", "lowered", "struck", "hidden", "redacted"]
Colour = tuple[int, int, int]

WHITE: Colour = (255, 255, 255)
BLACK: Colour = (0, 0, 0)
LEAST_CONTRAST = 20  # of 255, in the channel that differs most
VERTICAL_ALIGNMENTS: dict[str | None, Look] = {"superscript": "raised", "subscript": "lowered"}  # in Office files
LEFT_OUT = {
    "struck": "Its struck-out text was left out, as no longer in force.",
    "hidden": "Its hidden text was left out. Unhide it to have it indexed.",
    "redacted": "Its blacked-out text was left out. It is still in the file, where others can copy it.",
}
REDACTED = "[redacted]"
_TICKS = {  # the codes of empty boxes and of ticked ones, in fonts of symbols
    "wingdings2": ("\xa3*", "RSTQ"),
    "wingdings": ("\xa8o", "\xfe\xfdx"),
    "zapfdingbats": ("opqr", "345678"),
}
_ORDINAL = re.compile(r"(?:st|nd|rd|th|er|re|e|ère|ème)\b", re.IGNORECASE)
_SCRIPT = re.compile(r"[-−–+]?[^\W_]")


class Run(NamedTuple):
    text: str
    look: Look = "plain"


GAP = Run(" ", "hidden")  # becomes a space only where two words or numbers would run together


def as_shown(runs: Iterable[Run]) -> list[str]:
    """Returns each run's text, to be joined as it is: nothing for one that is left out, and 10^4 in place of 104."""
    texts: list[str] = []
    before, last_look, gap = "", "plain", None
    groups = [(look, [run.text for run in group]) for look, group in groupby(runs, lambda run: run.look)]
    for (look, own), (_, following) in zip(groups, [*groups[1:], ("", [""])], strict=False):
        text = "".join(own)
        if look == "redacted" and text.strip():  # a reader sees that something is missing there
            text = text.replace(text.strip(), REDACTED)
            own, look = [text] + [""] * (len(own) - 1), "plain"
        if look in LEFT_OUT:
            texts += [""] * len(own)
            gap = gap or text != text.strip()
            continue
        if text:
            first = next(at for at, one in enumerate(own) if one)
            if (gap is not None and not before[-1:].strip()) or before.endswith("] "):
                own[first] = own[first].lstrip(" ")
            elif (gap and text[0].isalnum()) or _is_numerator(before, look, following[0]):
                own[first] = " " + own[first]
            else:
                own[first] = _joint(before, last_look, Run(text, look)) + own[first]
            before, last_look, gap = (before + text)[-8:], look, None
        texts += own
    return texts


def omissions(looks: Collection[str]) -> list[str]:
    """Returns a warning for each kind of text that was left out."""
    return [warning for look, warning in LEFT_OUT.items() if look in looks]


def looks_in(runs: Iterable[Run]) -> set[str]:
    return {run.look for run in runs if run.text.strip()}


def tick(is_ticked: bool) -> str:
    return "[x] " if is_ticked else "[ ] "


def symbol_tick(font: str, character: str) -> str | None:
    """Returns the state of the check box that a font of symbols prints for this character, if it prints one."""
    name, code = font.lower().replace(" ", ""), chr(ord(character) % 0xF000)
    empty, ticked = next((codes for family, codes in _TICKS.items() if family in name), ("", ""))
    return tick(code in ticked) if code in empty + ticked else None


def hex_colour(code: str | None) -> Colour | None:
    """Reads RRGGBB from the end of a code. Returns None for any other, such as "auto"."""
    if code and (found := re.search(r"[\da-fA-F]{6}$", code)):
        red, green, blue = bytes.fromhex(found[0])
        return red, green, blue
    return None


def unseen(paper: Sequence[float]) -> Look:
    """Returns the look of text that cannot be told from a background of that colour."""
    return "redacted" if max(paper) < 80 else "hidden"


def blends_in(ink: Sequence[float] | None, paper: Sequence[float] | None) -> bool:
    """Returns whether text in that colour cannot be seen. A colour that is not known hides nothing."""
    return bool(ink and paper and all(abs(one - other) < LEAST_CONTRAST for one, other in zip(ink, paper, strict=True)))


def _is_numerator(before: str, look: str, following: str) -> bool:
    return look == "raised" and before[-1:].isdigit() and following.startswith(("/", "⁄"))


def _joint(before: str, last_look: str, run: Run) -> str:
    """Returns what must stand between two runs for them not to read as one number or word."""
    if run.look == last_look or not before[-1:].strip():
        return ""
    if run.look == "raised" and _SCRIPT.match(run.text):
        is_word = _ORDINAL.match(run.text) if before[-1].isdigit() else run.text[:2].isalpha() and len(run.text) > 1
        return "" if is_word else "^"
    if before[-1].isdigit() and run.text[0].isdigit():
        return "_" if run.look == "lowered" else " "
    return " " if last_look == "raised" and before[-1].isdigit() and run.text[:2].isalpha() else ""
