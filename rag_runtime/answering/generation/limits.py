"""Chooses the token limits of a call to an LLM, and adapts them to what its server turns out to need."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from rag_runtime.inference.api.providers import Route
from rag_runtime.settings import Settings

Messages = list[dict[str, Any]]
THINKING_TOKENS = 8192
SMALLEST_CONTEXT = 8192
IMAGE_TOKENS = 4096
# Families whose chat template opens the <think> tag, so that nothing marks the start of a stream as thought.
_OPENS_IN_THOUGHT = re.compile(r"\br1\b|qwq|think|reason|nemotron|minimax", re.IGNORECASE)
_TOKEN = re.compile(r"[A-Za-z]{1,3}|\S")  # more than any common tokenizer makes of prose or figures


@dataclass
class Habits:
    """What replies have shown about a model on a server, whose name may say nothing."""

    thinks: bool = False
    thinks_in_text: bool = False
    takes_temperature: bool = True
    limit_name: str | None = None


@cache
def habits_of(model: str, base_url: str | None) -> Habits:
    return Habits(thinks_in_text=bool(base_url and _OPENS_IN_THOUGHT.search(model)))


class Limits:
    def __init__(self, route: Route, settings: Settings, least_tokens: int) -> None:
        self._route = route
        self._temperature = settings.llm_temperature
        self._tokens = max(settings.llm_max_tokens, least_tokens)
        self._is_total = "llm_max_tokens" in settings.model_fields_set  # a limit that the user chose is never passed
        self.habits = habits_of(route.model, route.base_url)

    def options(self, messages: Messages) -> dict[str, Any]:
        """Returns the arguments for litellm's `completion`."""
        route, tokens = self._route, self._tokens
        if not self._is_total and (self.habits.thinks or route.facts.get("supports_reasoning")):
            tokens = min(tokens + THINKING_TOKENS, route.facts.get("max_output_tokens") or tokens + THINKING_TOKENS)
        # Azure's reasoning models reject `max_tokens`, and a deployment's name does not say which model it is.
        name = self.habits.limit_name or ("max_completion_tokens" if route.provider == "azure" else "max_tokens")
        options: dict[str, Any] = {name: tokens}
        if self.habits.takes_temperature:
            options["temperature"] = self._temperature
        if route.is_ollama:
            # Ollama drops the start of a prompt that does not fit, and loads the model again for each new size.
            options["num_ctx"] = max(SMALLEST_CONTEXT, 1 << (_prompt_tokens(messages) + tokens).bit_length())
        return options

    def learn_from_rejection(self, message: str, sent: dict[str, Any]) -> None:
        """Notes the parameter that the server's complaint names, so that the next call does without it."""
        if "max_completion_tokens" in message and re.search("unsupported|unrecognized|not supported", message, re.I):
            self.habits.limit_name = "max_completion_tokens" if "max_tokens" in sent else "max_tokens"
        elif re.search(r"temperature.{,60}(not support|unsupported)|unsupported.{,60}temperature", message, re.I):
            self.habits.takes_temperature = False


def _prompt_tokens(messages: Messages) -> int:
    contents = (message["content"] for message in messages)
    parts = (part for one in contents for part in ([{"text": one}] if isinstance(one, str) else one))
    return sum(len(_TOKEN.findall(part["text"])) if "text" in part else IMAGE_TOKENS for part in parts)
