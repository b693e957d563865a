"""Writes an answer for a chat client, which reads it as Markdown: with its sources, and with no live link or tag."""

import re

from rag_runtime.file_names import printable
from rag_runtime.results import Answer
from rag_runtime.store.schemas import HEADING_SEPARATOR

SOURCES = "\n\n**Sources**\n\n"
# Each looks only backwards, so that what has been streamed never has to change.
_LIVE = re.compile(r"<|(?<=!)\[|(?<=\])[(:]|\\")
_ESCAPE = re.compile(r"\\([<\[(:\\])| {2}$", re.MULTILINE)
_PLAIN_FENCES = re.compile(r"```[\w+#-]*\n"), re.compile(r"```\n")  # that open and that close
_FENCE = re.compile("```|~~~")


def inert(text: str) -> str:
    """Returns the text with its line breaks kept, and with nothing that would load an image or hide an address."""
    written, is_code, knows_code = "", False, True
    for line in re.findall(r"[^\n]*\n|[^\n]+", text.replace("\r", " ")):
        if knows_code and _PLAIN_FENCES[is_code].fullmatch(line):
            written, is_code = written + line, not is_code
            continue
        # After any other fence, a client may not agree on what is code, so all the rest is escaped.
        code_ends = (fence.start() if (fence := _FENCE.search(line)) else len(line)) if is_code else 0
        if _FENCE.search(line):
            is_code = knows_code = False
        rest = _LIVE.sub(r"\\\g<0>", line[code_ends:])
        written += line[:code_ends] + (rest.replace("\n", "  \n") if rest.strip() else rest)
    return written


def footer(answer: Answer) -> str:
    """Returns what follows the answer's own text: why it was refused, its warnings, and its sources."""
    notes = [answer.reason] * answer.refused + [warning for warning in answer.warnings if warning not in answer.text]
    lines = []
    for marker in sorted({citation.marker for citation in answer.citations}):
        passage = answer.passages[marker - 1]
        heading = passage.context.partition("\n")[0].split(HEADING_SEPARATOR)[1:][-1:]
        place = printable(", ".join(filter(None, [passage.document, passage.place, *heading])))
        lines.append(f"- [{marker}] " + re.sub(r"[\\`*_<\[\]$~]", r"\\\g<0>", place))
    return "".join(f"\n\n{inert(' '.join(note.split()))}" for note in notes) + (
        SOURCES + "\n".join(lines) if lines else ""
    )


def as_said(message: str) -> str:
    """Returns an earlier reply as `ask` gave it, so that its sources are not taken for its subject."""
    return _ESCAPE.sub(r"\1", message.partition(SOURCES)[0])
