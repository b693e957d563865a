"""What a caller may send, with the limits that keep one request cheap. HTTP and MCP share them."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from rag_runtime.answering.verification.verdicts import LONGEST_TEXT
from rag_runtime.retrieval.search import LONGEST_QUESTION
from rag_runtime.strategies import RETRIEVERS

MOST_PASSAGES = 100
MOST_CHARACTERS = 100_000
MOST_TURNS = 50
MOST_DOCUMENTS = 1000
MOST_FILTERS = 16
MOST_FILTER_VALUES = 100
LONGEST_NAME = 4096


def _one_complaint(condition: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """Pydantic would give one for each member of the union."""
    try:
        return validate(condition)
    except ValidationError:
        raise ValueError(
            f'Give a value, a list of up to {MOST_FILTER_VALUES} values, or operators such as {{"gte": 2024}}'
        ) from None


def _one_of(names: tuple[str, ...]) -> Any:
    return Field(pattern=f"^({'|'.join(names)})$".replace("+", r"\+"), json_schema_extra={"enum": list(names)})


_Name = Annotated[str, Field(max_length=LONGEST_NAME)]
_Value = bool | int | Annotated[float, Field(allow_inf_nan=False)] | _Name
_Values = _Value | Annotated[list[_Value], Field(max_length=MOST_FILTER_VALUES)]
_Condition = Annotated[_Values | Annotated[dict[_Name, _Values], Field(max_length=8)], WrapValidator(_one_complaint)]
_Said = Annotated[str, Field(max_length=LONGEST_QUESTION)]

Question = Annotated[str, Field(min_length=1, max_length=LONGEST_QUESTION, description="A question, or keywords.")]
Count = Annotated[
    int | None, Field(ge=1, le=MOST_PASSAGES, strict=True, description="At most this many passages. Usually 5.")
]
MaxChars = Annotated[
    int | None, Field(ge=1, le=MOST_CHARACTERS, strict=True, description="At most this many characters of passages.")
]
Chunker = Annotated[_Name | None, Field(description="One that the release serves. Default: the release's own.")]
Retriever = Annotated[
    Annotated[str, _one_of(tuple(RETRIEVERS))] | None, Field(description="Default: the release's own.")
]
Filter = Annotated[
    dict[_Name, _Condition] | None,
    Field(
        max_length=MOST_FILTERS,
        description='Only documents whose metadata matches, such as {"format": ["pdf", "md"], "path": {"prefix": '
        '"reports/"}}. The operators are eq, gt, gte, lt, lte, in, prefix and under.',
    ),
]
History = Annotated[
    list[tuple[_Said, _Said]] | None,
    Field(max_length=MOST_TURNS, description="For a follow-up: the earlier [question, answer] pairs, oldest first."),
]
DocumentName = Annotated[_Name, Field(description="A document's path, as passages and the list of documents give it.")]
Position = Annotated[int, Field(ge=0, description="Characters (code points) from the start of the document's text.")]
Offset = Annotated[int, Field(ge=0, description="How many documents to skip.")]
Limit = Annotated[int, Field(ge=1, le=MOST_DOCUMENTS, description="At most this many documents.")]
ExpectedRelease = Annotated[
    str | None, Field(max_length=100, description="Fail if this release, from an earlier reply, is no longer served.")
]


class SourcePassage(BaseModel):
    """A passage as a search gave it. Its other fields are ignored."""

    text: str
    context: str = ""


CheckedText = Annotated[str, Field(max_length=LONGEST_TEXT, description="The text whose claims are to be checked.")]
Sources = Annotated[
    list[str | SourcePassage],
    Field(max_length=MOST_PASSAGES, description="Texts, or passages from a search. [1] in the text names the first."),
]


class VerifyRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: CheckedText
    passages: Sources


class SearchRequest(BaseModel):
    # A misspelt "where" must not quietly search everything.
    model_config = ConfigDict(extra="forbid")

    question: Question
    k: Count = None
    max_chars: MaxChars = None
    chunker: Chunker = None
    retriever: Retriever = None
    where: Filter = None


class QueryRequest(SearchRequest):
    history: History = None
    stream: bool = Field(False, strict=True, description="Reply with server-sent events.")
