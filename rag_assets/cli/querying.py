"""`rag search` and `rag ask`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer
from rich.padding import Padding

from rag_assets.cli.options import JsonOption, StoreOption
from rag_assets.cli.output import plain, show, show_json, tell
from rag_assets.conditions import parse_conditions
from rag_runtime import Index, Passage
from rag_runtime.file_names import printable

Question = Annotated[str, typer.Argument(help="A question, or keywords.")]
Count = Annotated[int | None, typer.Option("-k", "--k", help="How many passages. Default: RAG_PASSAGES, or 5.")]
MaxChars = Annotated[int | None, typer.Option(help="How many characters of passages, in all.")]
Chunker = Annotated[str | None, typer.Option(help="One of the served chunkers. Default: the release's own.")]
Retriever = Annotated[str | None, typer.Option(help="Such as bm25 or hybrid_rrf+rerank. Default: the release's own.")]
Conditions = Annotated[
    list[str] | None,
    typer.Option("--where", help="FIELD=VALUE, or with >=, <=, >, < or ^= (starts with). Repeat it for more."),
]


def search(
    question: Question,
    k: Count = None,
    max_chars: MaxChars = None,
    chunker: Chunker = None,
    retriever: Retriever = None,
    where: Conditions = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the passages that best match a question."""
    index = Index.open(store)
    passages = index.search(
        question, k, max_chars=max_chars, chunker=chunker, retriever=retriever, where=parse_conditions(where)
    )
    if as_json:
        return show_json([asdict(passage) for passage in passages])
    for number, passage in enumerate(passages, 1):
        show(plain(f"[{number}] {_source(passage)}", "bold"), plain(f"score {passage.score:.2f}", "dim"))
        show(Padding(plain(passage.context, "dim"), (0, 4), expand=False))
        show(Padding(plain(passage.text), (0, 4, 1, 4), expand=False))
    if not passages:
        show("No passage matches.")


def ask(
    question: Question,
    k: Count = None,
    max_chars: MaxChars = None,
    chunker: Chunker = None,
    retriever: Retriever = None,
    where: Conditions = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer a question with citations, or say that the documents may not answer it, or do not."""
    index = Index.open(store)
    options: Any = {
        "max_chars": max_chars,
        "chunker": chunker,
        "retriever": retriever,
        "where": parse_conditions(where),
    }
    if as_json:
        return show_json(asdict(index.ask(question, k, **options)))
    stream = index.stream(question, k, **options)
    for piece in stream:
        print(plain(piece).plain, end="", flush=True)
    print()
    answer = stream.answer
    if answer.refused:
        tell(answer.reason, "dim")
    for marker in sorted({citation.marker for citation in answer.citations}):
        passage = answer.passages[marker - 1]
        show(plain(f"\n[{marker}] {_source(passage)}", "bold"), plain(passage.context.partition("\n")[0], "dim"))
        for citation in answer.citations:
            if citation.marker == marker and answer.mode == "generated":
                show(Padding(plain(f'"{" ".join(citation.quote.split())}"'), (0, 4), expand=False))
    for warning in answer.warnings:
        if warning not in answer.text:
            tell(f"Warning: {warning}", "yellow")
    for unchecked in {claim.unchecked for claim in answer.claims} - {""}:
        tell(unchecked)


def _source(passage: Passage) -> str:
    pages = passage.pages
    place = "" if not pages else f", page {pages[0]}" if len(pages) == 1 else f", pages {pages[0]}–{pages[-1]}"
    place += f" (also in {', '.join(passage.copies)})" if passage.copies else ""
    return printable(passage.document + place) + (
        " (described by a model)" if passage.metadata.get("generated") else ""
    )
