"""What a caller gets back, besides an `Answer`."""

from typing import Literal, Self

from pydantic import BaseModel, Field

from rag_runtime.results import Answer, Claim, Document, Mode, Passage, Status


class Reply(BaseModel):
    release: str = Field(description="The one release that all of this reply comes from.")


class Health(Reply):
    status: Literal["ok"] = "ok"
    documents: int


class Passages(Reply):
    passages: list[Passage] = Field(description="Best first.")


class Claims(Reply):
    claims: list[Claim] = Field(description="In the text's order.")


class DocumentPage(Reply):
    documents: list[Document]
    total: int
    next_offset: int | None = Field(description="Null on the last page.")


class Span(Reply):
    document: str
    start: int
    end: int
    text: str
    length: int = Field(description="Of the document's whole text.")


class Piece(Reply):
    text: str


class Source(BaseModel):
    marker: int = Field(description="The number in square brackets in the answer.")
    quote: str
    document: str
    start: int = Field(description="Of the passage that holds the quote.")
    end: int
    pages: list[int]


class BriefAnswer(Reply):
    """An answer without the passages' text, which would fill an agent's context."""

    text: str
    status: Status = Field(description="If it is `unsure`, the text is only the closest evidence. Say so to the user.")
    reason: str = Field(description="Why it is unsure or refused.")
    refused: bool = Field(description="True if nothing in the documents bears on the question.")
    mode: Mode
    citations: list[Source]
    claims: list[Claim] = Field(description="Of an answer that an LLM wrote. Repeat only the `supported` ones.")
    warnings: list[str] = Field(description="What the checks of the answer found doubtful. Pass these on.")

    @classmethod
    def of(cls, answer: Answer) -> Self:
        sources = [Source(marker=one.marker, quote=one.quote, **vars(one.passage)) for one in answer.citations]
        return cls.model_validate(vars(answer) | {"citations": sources})


class Problem(BaseModel):
    code: str
    message: str


class ErrorReply(BaseModel):
    error: Problem
    release: str | None = Field(description="Null if the request failed before a release was chosen.")
    passages: list[Passage] = Field(description="What was found, if it was the LLM that failed.")
