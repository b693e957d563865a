"""Defines a labelled question."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from rag_assets.conditions import parse_conditions
from rag_runtime.errors import RagError
from rag_runtime.retrieval.search import LONGEST_QUESTION

MARK = "mark"  # the `labelled_by` of a question that comes from a mark on a reply


class _Labels(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        return {name: value for name, value in values.items() if value not in (None, "")}


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _from_json(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _as_filter(value: Any) -> Any:
    """Reads a spreadsheet's cell, which holds JSON, or the conditions of `--where` between semicolons."""
    if not isinstance(value, str) or value.startswith("{"):
        return _from_json(value) or None
    try:
        return parse_conditions([condition for condition in value.split(";") if condition.strip()])
    except RagError as error:
        raise ValueError(str(error).rstrip(".")) from None


class Evidence(_Labels):
    document: str | None = None
    quote: str | None = None
    page: int | None = Field(None, ge=1)
    grade: int = Field(1, ge=1, le=100)  # how relevant, for nDCG


class Question(_Labels):
    question: str = Field(min_length=1, max_length=LONGEST_QUESTION)
    id: str = ""
    answer: str | None = None
    answerable: bool = True
    keywords: Annotated[list[str], BeforeValidator(_as_list)] = []
    evidence: Annotated[list[Evidence], BeforeValidator(_as_list)] = []
    wrong: Annotated[list[Evidence], BeforeValidator(_as_list)] = []  # what a reply quoted that does not answer
    history: Annotated[list[tuple[str, str]], BeforeValidator(_from_json)] = []
    history_from: list[str] = []  # the documents that the history quotes, so that it can be erased with them
    where: Annotated[dict[str, Any] | None, BeforeValidator(_as_filter)] = None
    reader: list[str] | None = None  # it is asked of what these names may read
    labelled_by: str | None = None
    line: int = 0  # in its file

    def labels(self) -> dict[str, Any]:
        """Returns its fields, without those that change when the file is merely reordered."""
        return self.model_dump(exclude={"id", "line", "labelled_by", "history_from"})
