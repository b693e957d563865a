"""The operations behind HTTP and MCP. Each blocks, reads one release, and fails only with a `Failure`."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from rag_runtime.answering.generation.llm import Llm
from rag_runtime.answering.generation.prompts import load_prompt
from rag_runtime.answering.stream import AnswerStream
from rag_runtime.errors import QueryError, StoreReadError
from rag_runtime.index import Index
from rag_runtime.results import Answer, Passage
from rag_runtime.server.failures import Failure, failure_of
from rag_runtime.server.identity.caller import Caller
from rag_runtime.server.inputs import MOST_CHARACTERS, QueryRequest, SearchRequest, VerifyRequest
from rag_runtime.server.replies import Claims, DocumentPage, Health, Passages, Span

Result = TypeVar("Result")


class StartedAnswer(NamedTuple):
    release: str
    first_piece: str | None
    rest: AnswerStream


class Service:
    def __init__(self, index: Index) -> None:
        self._index = index

    def for_caller(self, caller: Caller) -> "Service":
        return Service(caller.part_of(self._index))

    def warm_up(self) -> None:
        """Loads what the first caller would wait for, and raises a `RagError` if a setting is wrong. Calls no LLM."""
        settings = self._index.settings
        self._index.search("ready")
        if settings.llm:
            self._index.load_models()
            load_prompt(settings.prompt)
            Llm(settings.llm, settings)

    def health(self) -> Health:
        return self._read(lambda index: Health(release=index.release, documents=index.manifest.contents.indexed))

    def search(self, request: SearchRequest) -> Passages:
        return self._read(lambda index: Passages(release=index.release, passages=index.search(**request.model_dump())))

    def ask(self, request: QueryRequest) -> Answer:
        return self._read(lambda index: index.ask(**request.model_dump(exclude={"stream"})))

    def verify(self, request: VerifyRequest) -> Claims:
        passages = [
            one if isinstance(one, str) else Passage(one.text, "", 0, len(one.text), [], one.context, 0, {})
            for one in request.passages
        ]
        return self._read(lambda index: Claims(release=index.release, claims=index.verify(request.text, passages)))

    def start_answer(self, request: QueryRequest) -> StartedAnswer:
        """Waits for the first piece: by then the store has been read, and a failure can still set the status."""

        def start(index: Index) -> StartedAnswer:
            stream = index.stream(**request.model_dump(exclude={"stream"}))
            return StartedAnswer(index.release, next(stream, None), stream)

        return self._read(start)

    def documents(self, offset: int, limit: int, release: str | None) -> DocumentPage:
        def page(index: Index) -> DocumentPage:
            documents, end = index.documents(), offset + limit
            return DocumentPage(
                release=index.release,
                documents=documents[offset:end],
                total=len(documents),
                next_offset=end if end < len(documents) else None,
            )

        return self._read(page, release)

    def span(self, document: str, start: int, end: int | None, release: str | None, margin: int = 0) -> Span:
        def read(index: Index) -> Span:
            text = index.text(document)
            if start > len(text) or (end is not None and end < start):
                raise QueryError(f"start must not be past end, nor past the text's {len(text)} characters.")
            first = max(0, start - margin)
            last = min(len(text), first + MOST_CHARACTERS, len(text) if end is None else end + margin)
            return Span(
                release=index.release, document=document, start=first, end=last, text=text[first:last], length=len(text)
            )

        return self._read(read, release)

    def _read(self, action: Callable[[Index], Result], expected: str | None = None) -> Result:
        def pinned(index: Index) -> Result:
            if expected not in (None, index.release):
                raise Failure(409, "release_changed", "Another release is served now. Start again.", index.release)
            try:
                return action(index)
            except StoreReadError:
                raise  # with_release starts again if a newer release has replaced this one
            except Exception as error:
                raise failure_of(error, index.release) from None

        try:
            return self._index.with_release(pinned)
        except Exception as error:
            raise failure_of(error) from None
