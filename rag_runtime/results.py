"""What an `Index` returns."""

from dataclasses import dataclass, field
from typing import Literal

from rag_runtime.document import FieldValue, pages_named

Status = Literal["answered", "unsure", "refused"]
Verdict = Literal["supported", "unsupported", "contradicted"]
Mode = Literal["extractive", "generated", "computed"]

REFUSAL = "Insufficient information available in the documents."


@dataclass(frozen=True)
class Document:
    document: str  # the path under the documents folder, with "/"
    title: str
    metadata: dict[str, FieldValue]
    warnings: list[str]
    sha256: str  # of the file as it was indexed


@dataclass(frozen=True)
class Passage:
    text: str
    document: str
    start: int
    end: int
    pages: list[int]
    context: str
    score: float
    metadata: dict[str, FieldValue]
    copies: list[str] = field(default_factory=list)  # other documents in which the search found the same text

    @property
    def place(self) -> str:
        """Its pages or slides in words, such as "page 3", or "" if its document has none."""
        return pages_named(self.pages, self.metadata.get("format"))


@dataclass(frozen=True)
class Citation:
    marker: int  # the passage's number, from 1, as cited in the answer
    passage: Passage
    quote: str
    start: int  # of the quote, in the document's text


@dataclass(frozen=True)
class Claim:
    text: str  # one sentence, without its markers
    verdict: Verdict
    quote: str  # the sentence of a passage that bears most on it, if any does
    passage: int | None  # the number of the quote's passage, from 1
    start: int  # of the sentence, in the text that was checked
    end: int
    reason: str = ""  # why it is not supported
    unchecked: str = ""  # what could not be checked, and why


@dataclass(frozen=True)
class Usage:
    """None means unknown."""

    prompt_tokens: int | None = 0
    completion_tokens: int | None = 0
    cost: float | None = 0.0  # US dollars


@dataclass(frozen=True)
class Answer:
    text: str
    refused: bool  # the same as status == "refused"
    mode: Mode
    release: str
    passages: list[Passage]
    relevance: float  # of the best passage; higher is likelier to be right, and a refusal threshold is compared with it
    citations: list[Citation] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    usage: Usage = Usage()
    timings: dict[str, float] = field(default_factory=dict)  # seconds, by stage
    status: Status = "answered"
    reason: str = ""  # why it is unsure or refused
    confidence: float | None = None  # the fitted chance that the evidence answers; None where no model judged it
    claims: list[Claim] = field(default_factory=list)  # of a generated answer
    is_follow_up: bool = False  # the history was used, since the question kept to its subject
