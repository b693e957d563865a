"""Citation markers in an answer's text."""

import re

MARKER = re.compile(r"\[(\d{1,9})\]")
_CODE = r"```.*?(?:```|\Z)|`[^`\n]*`"
_CODE_OR_GROUP = re.compile(rf"{_CODE}|( ?)[\[【](\d{{1,9}}(?: ?[,;–-] ?\d{{1,9}})*)[\]】]", re.DOTALL)
_CODE_OR_MARKER = re.compile(rf"{_CODE}|{MARKER.pattern}", re.DOTALL)
_UNFINISHED = re.compile(r"\s*(?:[\[【][\d ,;–\[\]-]*|`[^`\n]*`*)?\s*\Z")


def resolved(text: str, passages: int) -> tuple[str, list[int]]:
    """The text with `[1, 2]` as `[1][2]` and without markers that name no passage, and those numbers."""
    invented: list[int] = []

    def rewrite(found: re.Match[str]) -> str:
        if found[2] is None:
            return found[0]
        numbers: list[int] = []
        for part in re.split("[,;]", found[2]):
            ends = [int(end) for end in re.split("[–-]", part)]
            numbers += range(ends[0], ends[-1] + 1) if ends[0] < ends[-1] <= passages else ends
        if 0 in numbers and len(numbers) > 1:  # the range [0, 1]
            return found[0]
        invented.extend(number for number in numbers if not 1 <= number <= passages)
        kept = "".join(f"[{number}]" for number in dict.fromkeys(numbers) if 1 <= number <= passages)
        return f"{found[1]}{kept}" if kept else ""

    # Taking a marker out of "[9[9]]" leaves what looks like another.
    rewritten = _CODE_OR_GROUP.sub(rewrite, text)
    return disarmed(rewritten, spare=range(1, passages + 1)).strip(), invented


def settled(text: str) -> str:
    """The start of a reply in progress that no later text can change the reading of."""
    unfinished = _UNFINISHED.search(text, max(0, len(text) - 500))
    head = text[: unfinished.start()] if unfinished else text
    last_line = head[head.rfind("\n") + 1 :].replace("```", "")
    return head[: head.rfind("`")] if last_line.count("`") % 2 else head


def markers_in(text: str) -> list[re.Match[str]]:
    """Brackets in code are not markers."""
    return [found for found in _CODE_OR_MARKER.finditer(text) if found[1]]


def disarmed(text: str, spare: range = range(0)) -> str:
    """A document's own `[2]` as `(2)`, so that it cannot pass for a citation."""
    return _CODE_OR_MARKER.sub(
        lambda found: f"({found[1]})" if found[1] and int(found[1]) not in spare else found[0], text
    )
