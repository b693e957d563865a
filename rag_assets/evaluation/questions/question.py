"""Defines a labelled question."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from rag_runtime.retrieval.search import LONGEST_QUESTION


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
    labelled_by: str | None = None
    line: int = 0  # in its file

    def labels(self) -> dict[str, Any]:
        """Returns its fields, without those that change when the file is merely reordered."""
        return self.model_dump(exclude={"id", "line", "labelled_by"})
