"""What to compute over a table. The question's own words fill it in, or an LLM does. It is data, and never code."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Operation = Literal["count", "distinct", "sum", "mean", "highest", "lowest", "rows"]
Test = Literal["is", "is_not", "contains", "above", "at_least", "below", "at_most"]


class Condition(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    column: str
    test: Test
    values: list[str] = Field(min_length=1, max_length=50, description="Any of them will do. A date is YYYY-MM-DD.")


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    operation: Operation
    column: str | None = Field(None, description="What is counted once, added up, averaged or compared.")
    conditions: list[Condition] = Field([], max_length=20, description="A row must meet all of them.")
    group_by: str | None = Field(None, description="With count, sum or mean: a result for each of its values.")
    ascending: bool = Field(False, description="Whether the lowest group comes first.")
    limit: int | None = Field(None, ge=1, description="How many of the highest or lowest rows, or groups.")


class PlanError(ValueError):
    """The plan does not fit the table."""
