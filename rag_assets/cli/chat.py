"""`rag chat`."""

import re
import shlex
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any

import typer

from rag_assets.browsing import surroundings
from rag_assets.cli.options import ReaderOption, StoreOption, open_index
from rag_assets.cli.output import plain, show, show_json, tell
from rag_assets.cli.querying import Chunker, Conditions, Count, MaxChars, Retriever
from rag_assets.cli.replies import show_answer, show_passages, show_span
from rag_assets.conditions import parse_conditions
from rag_assets.evaluation.questions.marks import Exchange, Mark, Marks, history_of
from rag_assets.evaluation.questions.question import Evidence
from rag_runtime import Index, Passage, RagError
from rag_runtime.document import pages_named
from rag_runtime.file_names import printable
from rag_runtime.sentences import Span
from rag_runtime.store.reader import Store

HELP = """\
/1, /2 …           show that citation in its surroundings
/more, /back       read on from there, or further back
/passages          list all that the last reply was made from
/where CONDITIONS  ask only some documents, as with --where; alone, all of them again
/right             mark the last reply as right
/wrong [NUMBER]    mark it as wrong, and name the passage that has the answer
/missing           mark the answer as not in the documents
/unmark            take the mark back
/new               start afresh
/quit              leave, as Ctrl+D does"""
_COMMAND = re.compile(r"/(\w+)(?:\s+(.*))?", re.DOTALL)


def chat(
    k: Count = None,
    max_chars: MaxChars = None,
    chunker: Chunker = None,
    retriever: Retriever = None,
    where: Conditions = None,
    store: StoreOption = None,
    reader: ReaderOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each answer as one line of JSON.")] = False,
) -> None:
    """Hold a conversation with the documents. From a pipe, each line is a question."""
    index = open_index(store, reader)
    options = {"k": k, "max_chars": max_chars, "chunker": chunker, "retriever": retriever}
    conversation = Conversation(index, Marks(Store(store or index.settings.store)), options, as_json=as_json)
    conversation.where = parse_conditions(where)
    index.search("ready", **conversation.options)  # a bad option fails now, and the first question is not slow
    index.load_models()
    has_failed = False
    for line in _typed_lines() if sys.stdin.isatty() else _piped_lines(echo=not as_json):
        if line in ("/quit", "/exit"):
            break
        try:
            conversation.take(line)
        except RagError as error:
            has_failed = True
            tell(f"Error: {error}", "red")
            if as_json and not _COMMAND.fullmatch(line):  # so that replies and questions stay in step
                show_json({"question": line, "error": str(error)}, on_one_line=True)
        except KeyboardInterrupt:
            if not sys.stdin.isatty():
                raise
            tell("\nStopped.")
    raise typer.Exit(int(has_failed and not sys.stdin.isatty()))


class Conversation:
    def __init__(self, index: Index, marks: Marks, options: dict[str, Any], *, as_json: bool) -> None:
        self.where: dict[str, Any] | None = None
        self._index = index
        self._marks = marks
        self._options = options
        self._as_json = as_json
        self._exchanges: list[Exchange] = []
        self._reading: tuple[Passage, Span] | None = None

    @property
    def options(self) -> dict[str, Any]:
        return self._options | {"where": self.where}

    def take(self, line: str) -> None:
        """Answers a question, or carries out a command."""
        if not (command := _COMMAND.fullmatch(line)):
            return self._ask(line)
        name, argument = command[1], command[2] or ""
        actions: dict[str, Callable[[], None]] = {
            "more": partial(self._read_on, forwards=True),
            "back": partial(self._read_on, forwards=False),
            "passages": lambda: show_passages(self._last.answer.passages),
            "where": partial(self._filter, argument),
            "right": partial(self._mark, "right"),
            "wrong": partial(self._mark, "wrong", argument),
            "missing": partial(self._mark, "not_in_documents"),
            "unmark": partial(self._mark, None),
            "new": self._start_afresh,
            "help": partial(tell, HELP, ""),
        }
        if name.isdecimal():
            return self._open(self._passage(name))
        if name not in actions:
            raise RagError(f"There is no command /{name}. /help lists them.")
        actions[name]()

    @property
    def _last(self) -> Exchange:
        if not self._exchanges:
            raise RagError("There is no reply yet. Ask a question first.")
        return self._exchanges[-1]

    def _ask(self, question: str) -> None:
        stream = self._index.stream(question, history=history_of(self._exchanges), **self.options)
        if self._as_json:
            show_json({"question": question, **asdict(stream.answer)}, on_one_line=True)
        else:
            show_answer(stream)
            print(flush=True)
        self._exchanges.append(
            Exchange(question, stream.answer, self.where, tuple(self._exchanges), self._index.restricted_to)
        )
        self._reading = None

    def _passage(self, number: str) -> Passage:
        passages = self._last.answer.passages
        if number not in map(str, range(1, len(passages) + 1)):
            raise RagError(f"The last reply has no passage {number}. /passages lists those that it has.")
        return passages[int(number) - 1]

    def _open(self, passage: Passage) -> None:
        document = surroundings.document_of(self._index, passage)
        self._show(passage, surroundings.around(document, passage.start, passage.end))

    def _read_on(self, *, forwards: bool) -> None:
        if self._reading is None:
            raise RagError("No citation is open. Type /1 for the first.")
        passage, shown = self._reading
        step = surroundings.after if forwards else surroundings.before
        if span := step(surroundings.document_of(self._index, passage), shown):
            return self._show(passage, span)
        tell(f"This is the {'end' if forwards else 'start'} of the document.")

    def _show(self, passage: Passage, shown: Span) -> None:
        document, self._reading = surroundings.document_of(self._index, passage), (passage, shown)
        pages = pages_named(surroundings.pages_in(document, shown), passage.metadata.get("format"))
        show(plain(printable(passage.document), "bold"), plain(pages, "dim"))
        show_span(document, shown, surroundings.quoted(self._last.answer, passage))

    def _filter(self, conditions: str) -> None:
        try:
            where = parse_conditions(shlex.split(conditions))
        except ValueError:
            raise RagError("A quotation mark is not closed. Write it like /where 'path^=old reports/'.") from None
        self._index.search("ready", where=where)
        self.where = where
        tell("Asking only the documents that match." if where else "Asking all documents.")

    def _mark(self, mark: Mark | None, number: str = "") -> None:
        passages = [self._passage(number)] if number else []
        self._marks.record(self._last, mark, [Evidence(document=one.document, quote=one.text) for one in passages])
        tell(f"Marked in {self._marks.path}, which `rag evaluate` reads." if mark else "The mark is taken back.")

    def _start_afresh(self) -> None:
        self._exchanges, self._reading = [], None
        tell("Starting afresh.")


def _typed_lines() -> Iterator[str]:
    """Keeps the lines for the arrow keys in memory only, so that no question is left on the disk."""
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    session = PromptSession[str]("> ", output=create_output(sys.stderr))
    tell("Ask a question. /1 opens a citation, /help lists the commands, and Ctrl+D leaves.")
    while True:
        try:
            yield from filter(None, [session.prompt().strip()])
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _piped_lines(*, echo: bool) -> Iterator[str]:
    for data in sys.stdin.buffer:
        if line := data.decode("utf-8-sig", "replace").strip():
            if echo:
                show(plain(f"> {line}", "bold"))
            yield line
