"""Reads the JSON object in an LLM's reply."""

import json
import re
from contextlib import suppress
from typing import TypeVar

from pydantic import BaseModel

Model = TypeVar("Model", bound=BaseModel)


def object_in(reply: str, model: type[Model]) -> Model | None:
    """The first object that fits, whatever fence or chatter surrounds it."""
    for brace in re.finditer(r"\{", reply):
        with suppress(ValueError, RecursionError):
            return model.model_validate(json.JSONDecoder(strict=False).raw_decode(reply, brace.start())[0])
    return None
