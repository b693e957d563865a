"""Calls an LLM through litellm, with bounded retries and errors that hold no key."""

import re
import time
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from rag_runtime.answering.generation.limits import Limits, Messages
from rag_runtime.answering.generation.thinking import spoken, spoken_so_far
from rag_runtime.errors import LlmError, LlmTimeoutError
from rag_runtime.inference.api.failures import redacted, retry_after
from rag_runtime.inference.api.providers import NO_KEY, cost_of, route_for
from rag_runtime.results import Usage
from rag_runtime.settings import Settings

ATTEMPTS = 3
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 30.0
MOST_ADAPTATIONS = 4


class ContextTooLongError(LlmError):
    pass


class _BadReplyError(Exception):
    """The server's reply came, and cannot be used."""

    def __init__(self, message: str, *, may_pass: bool) -> None:
        super().__init__(message)
        self.may_pass = may_pass


@dataclass
class _Received:
    """What has come so far of one call's reply."""

    text: str = ""
    shown: int = 0  # characters that have been passed on
    has_thought: bool = False
    finish_reason: str | None = None
    usage: Any = None


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage
    cut_off: bool  # at the token limit


class Llm:
    def __init__(
        self, model: str, settings: Settings, *, rate_limit_attempts: int = ATTEMPTS, least_tokens: int = 0
    ) -> None:
        self._route = route_for(model, settings)
        import litellm

        warnings.filterwarnings("ignore", message=".*ReadOnly", module="pydantic")  # about litellm's own types
        self._litellm = litellm
        self.model = model
        self._rate_limit_attempts = rate_limit_attempts
        self._limits = Limits(self._route, settings, least_tokens)
        self._timeout = settings.llm_timeout

    def complete(self, messages: Messages) -> Reply:
        pieces = self.reply(messages, stream=False)
        while True:
            try:
                next(pieces)
            except StopIteration as stop:
                reply: Reply = stop.value
                return reply

    def reply(self, messages: Messages, *, stream: bool) -> Generator[str, None, Reply]:
        """Yields the text as it comes. A call is tried again only if none has been yielded."""
        attempt, adaptations = 1, 0
        while True:
            received, limits = _Received(), self._limits.options(messages)
            try:
                if stream and not self._limits.habits.thinks_in_text:
                    yield from self._streamed(messages, limits, received)
                else:
                    self._whole(messages, limits, received)
                return (yield from self._finished(messages, limits, received))
            except Exception as error:  # litellm lets its providers' own errors through
                status = getattr(error, "status_code", None)
                if status == 400:
                    self._limits.learn_from_rejection(str(error), limits)
                is_adapted = self._limits.options(messages) != limits
                if is_adapted and not received.shown and (adaptations := adaptations + 1) <= MOST_ADAPTATIONS:
                    continue
                failure, worth_retrying = self.explain(error)
                pause = retry_after(error) or FIRST_PAUSE * 2 ** (attempt - 1)
                attempts = self._rate_limit_attempts if status == 429 else ATTEMPTS
                if received.shown or not worth_retrying or attempt >= attempts or pause > LONGEST_PAUSE:
                    raise failure from None
                time.sleep(pause)
                attempt += 1

    def _call(self, messages: Messages, **options: Any) -> Any:
        return self._litellm.completion(
            self._route.model,
            messages,
            api_base=self._route.base_url,
            api_key=self._route.key,
            timeout=self._timeout,
            max_retries=0,  # the client's own would also retry a wrong key
            drop_params=True,  # those that litellm knows the model to reject
            **options,
        )

    def _whole(self, messages: Messages, limits: dict[str, Any], received: _Received) -> None:
        response = self._call(messages, **limits)
        choice = response.choices[0]
        received.text, received.finish_reason = choice.message.content or "", choice.finish_reason
        received.usage, received.has_thought = response.usage, bool(getattr(choice.message, "reasoning_content", ""))

    def _streamed(self, messages: Messages, limits: dict[str, Any], received: _Received) -> Iterator[str]:
        chunks = self._call(messages, stream=True, stream_options={"include_usage": True}, **limits)
        with closing(chunks):  # so that the provider stops writing for a reader who has gone
            for chunk in chunks:
                received.usage = getattr(chunk, "usage", None) or received.usage
                for choice in chunk.choices:
                    received.finish_reason = choice.finish_reason or received.finish_reason
                    thought = getattr(choice.delta, "reasoning_content", None)
                    # From Ollama, litellm swallows both tags and passes on what lies between them as the answer.
                    if self._route.is_ollama and thought == "" and not (received.has_thought or received.shown):
                        self._limits.habits.thinks_in_text = True
                        raise _BadReplyError("mixes its thoughts with its answer. Ask again", may_pass=True)
                    received.has_thought |= bool(thought)
                    received.text += choice.delta.content or ""
                    if new := spoken_so_far(received.text)[received.shown :]:
                        received.shown += len(new)
                        yield new

    def _finished(self, messages: Messages, limits: dict[str, Any], received: _Received) -> Generator[str, None, Reply]:
        """Yields what has not been passed on yet, unless the reply cannot be used."""
        text, habits, is_cut = spoken(received.text), self._limits.habits, received.finish_reason == "length"
        if received.finish_reason == "content_filter":
            raise _BadReplyError("was stopped by its provider's content filter. Reword the question", may_pass=False)
        details = getattr(received.usage, "completion_tokens_details", None)
        signs = received.has_thought, getattr(details, "reasoning_tokens", 0), text != received.text.lstrip()
        habits.thinks |= any(signs) or (is_cut and not text)
        habits.thinks_in_text |= not text.startswith(spoken_so_far(received.text))
        if is_cut and not received.shown and (not text or self._limits.options(messages) != limits):
            raise _BadReplyError("spent its tokens before it wrote any text. Raise RAG_LLM_MAX_TOKENS", may_pass=False)
        if not text:
            raise _BadReplyError("sent an empty reply. Ask again, or try another model", may_pass=True)
        if rest := text[received.shown :]:
            yield rest
        return Reply(text, self._usage(received.usage), is_cut)

    def _usage(self, usage: Any) -> Usage:
        if not usage or not usage.total_tokens:
            return Usage(None, None, None)
        counts = usage.prompt_tokens, usage.completion_tokens
        return Usage(*counts, cost_of(self._route, *counts))

    def explain(self, error: Exception) -> tuple[LlmError, bool]:
        """The error to show, and whether another try could help."""
        known, detail = self._litellm, redacted(str(error), self._route)
        status = getattr(error, "status_code", None)
        subject = f"The LLM {self.model}"
        if isinstance(error, _BadReplyError):
            return LlmError(f"{subject} {error}."), error.may_pass
        if isinstance(error, known.ContextWindowExceededError):
            return ContextTooLongError(f"{subject} found the prompt too long. Lower RAG_CONTEXT_CHARS."), False
        if status == 429:
            return LlmError(f"{subject} is over its rate limit. Wait, and ask again. ({detail})"), True
        if status in (401, 403) or re.search(r"api[_ ]key|credentials", detail, re.IGNORECASE):
            is_elsewhere = self._route.base_url and self._route.key == NO_KEY
            remedy = "Set RAG_LLM_API_KEY" + ("" if is_elsewhere else ", or the provider's own variable")
            return LlmError(f"{subject} has a wrong or missing key. {remedy}. ({detail})"), False
        if isinstance(error, known.Timeout):
            remedy = "Raise RAG_LLM_TIMEOUT, or try later"
            return LlmTimeoutError(f"{subject} did not answer in {self._timeout:g} s. {remedy}."), True
        if isinstance(error, known.exceptions.MidStreamFallbackError):
            return LlmError(f"{subject} broke off its reply. Ask again. ({detail})"), True
        remedy = "Check the model's name, RAG_LLM_BASE_URL, and that the server is up"
        return LlmError(f"{subject} failed. {remedy}. ({detail})"), status is None or status >= 500
