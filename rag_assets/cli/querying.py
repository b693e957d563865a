"""`rag search` and `rag ask`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from rag_assets.cli.options import JsonOption, ReaderOption, StoreOption, open_index
from rag_assets.cli.output import show_json
from rag_assets.cli.replies import show_answer, show_passages
from rag_assets.conditions import parse_conditions

Question = Annotated[list[str], typer.Argument(help="A question or keywords, with or without quotation marks.")]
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
    reader: ReaderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the passages that best match a question."""
    index = open_index(store, reader)
    passages = index.search(
        " ".join(question), k, max_chars=max_chars, chunker=chunker, retriever=retriever, where=parse_conditions(where)
    )
    if as_json:
        return show_json([asdict(passage) for passage in passages])
    show_passages(passages)


def ask(
    question: Question,
    k: Count = None,
    max_chars: MaxChars = None,
    chunker: Chunker = None,
    retriever: Retriever = None,
    where: Conditions = None,
    store: StoreOption = None,
    reader: ReaderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer a question with citations, or say that the documents may not answer it, or do not."""
    index = open_index(store, reader)
    options: Any = {
        "max_chars": max_chars,
        "chunker": chunker,
        "retriever": retriever,
        "where": parse_conditions(where),
    }
    if as_json:
        return show_json(asdict(index.ask(" ".join(question), k, **options)))
    show_answer(index.stream(" ".join(question), k, **options))
