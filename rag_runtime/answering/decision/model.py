"""The fitted model: a few readable weights for each means of judging. benchmarks/fit_answering.py writes them."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from pydantic import BaseModel, RootModel, TypeAdapter

WEIGHTS_FILE = "weights.json"


class Weights(RootModel[dict[str, float]]):
    def of(self, features: Mapping[str, Any]) -> Any:
        """Returns the weighted sum of the features, which is in log odds."""
        return sum(weight * (1 if name == "bias" else features[name]) for name, weight in self.root.items())


class Model(BaseModel):
    evidence: Weights  # that a piece of text is the answer, against the other pieces
    covered: Weights  # that the documents bear on the question at all
    right: Weights  # that the quoted evidence answers it
    refuse_under: float  # the log odds of `covered`
    answer_from: float  # the log odds of `right`


@cache
def fitted_models() -> dict[str, Model]:
    """Returns the model for each judge: `reranker`, `embedder` and `keywords`."""
    return TypeAdapter(dict[str, Model]).validate_json(files(__package__).joinpath(WEIGHTS_FILE).read_bytes())
