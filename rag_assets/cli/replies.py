"""Prints an answer as it is written, with its sources, and a passage in its surroundings."""

from collections.abc import Sequence
from contextlib import closing

from rich.padding import Padding

from rag_assets.browsing.surroundings import blocks_in
from rag_assets.cli.output import plain, show, tell
from rag_runtime import Passage
from rag_runtime.answering.stream import AnswerStream
from rag_runtime.document import ParsedDocument
from rag_runtime.file_names import printable
from rag_runtime.sentences import Span


def show_answer(stream: AnswerStream) -> None:
    with closing(stream):
        for piece in stream:
            print(plain(piece).plain, end="", flush=True)
        print()
        answer = stream.answer
    if answer.refused:
        tell(answer.reason, "dim")
    for marker in sorted({citation.marker for citation in answer.citations}):
        passage = answer.passages[marker - 1]
        headings = passage.context.partition("\n")[0]
        show(plain(f"\n[{marker}] {source(passage)}", "bold"), plain(headings and f"· {headings}", "dim"))
        for citation in answer.citations:
            if citation.marker == marker and answer.mode == "generated":
                show(Padding(plain(f'"{" ".join(citation.quote.split())}"'), (0, 4), expand=False))
    for warning in answer.warnings:
        if warning not in answer.text:
            tell(f"Warning: {warning}", "yellow")
    for unchecked in {claim.unchecked for claim in answer.claims} - {""}:
        tell(unchecked)


def show_passages(passages: Sequence[Passage]) -> None:
    for number, passage in enumerate(passages, 1):
        show(plain(f"[{number}] {source(passage)}", "bold"), plain(f"score {passage.score:.2f}", "dim"))
        show(Padding(plain(passage.context, "dim"), (0, 4), expand=False))
        show(Padding(plain(passage.text), (0, 4, 1, 4), expand=False))
    if not passages:
        show("No passage matches.")


def show_span(document: ParsedDocument, shown: Span, quotes: Sequence[Span]) -> None:
    """Prints that part of a document, with the quotes marked."""
    for block in blocks_in(document, shown):
        text = plain(
            document.text[block.start : block.end], "bold" * (block.kind in ("sheet", "heading", "table_header"))
        )
        for start, end in quotes:
            if start < block.end and block.start < end:
                text.stylize("reverse", max(0, start - block.start), end - block.start)
        show(Padding(text, (0, 4, block.kind != "table_header", 4), expand=False))


def source(passage: Passage) -> str:
    place = ", ".join(filter(None, [passage.document, passage.place]))
    place += f" (also in {', '.join(passage.copies)})" if passage.copies else ""
    return printable(place) + (" (described by a model)" if passage.metadata.get("generated") else "")
