"""Calls an LLM through litellm, with bounded retries and errors that hold no key."""

import os
import re
import time
import warnings
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from dotenv import dotenv_values
from pydantic import SecretStr

from rag_runtime.aws_variables import adopt_aws_variables
from rag_runtime.errors import LlmError, LlmTimeoutError
from rag_runtime.results import Usage
from rag_runtime.settings import Settings

Messages = list[dict[str, Any]]

ATTEMPTS = 3
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 30.0
_PROVIDER_VARIABLE = re.compile(r"(?!RAG_)(\w+_API_(KEY|BASE|VERSION)|\w+_BASE_URL|(AZURE|VERTEXAI)_\w+|HF_TOKEN)")
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")


class ContextTooLongError(LlmError):
    pass


class _EmptyReplyError(Exception):
    pass


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage
    cut_off: bool  # at the token limit


class Llm:
    def __init__(self, model: str, settings: Settings, *, rate_limit_attempts: int = ATTEMPTS) -> None:
        for name, value in dotenv_values(".env", encoding="utf-8-sig").items():
            if value and _PROVIDER_VARIABLE.fullmatch(name):
                os.environ.setdefault(name, value)
        adopt_aws_variables()
        import litellm  # seconds to load

        litellm.suppress_debug_info = True  # else it prints to standard output
        warnings.filterwarnings("ignore", message=".*ReadOnly", module="pydantic")  # about litellm's own types
        self._litellm = litellm
        self.model = model
        self._rate_limit_attempts = rate_limit_attempts
        self._base_url = settings.llm_base_url.get_secret_value() if settings.llm_base_url else None
        self._key = settings.llm_api_key.get_secret_value() if settings.llm_api_key else None
        if self._base_url and model.partition("/")[0] not in litellm.provider_list:
            model = f"openai/{model}"
        # A local server needs no key, but the OpenAI client will not start without one.
        keyless = self._base_url and model.startswith("openai/") and not os.environ.get("OPENAI_API_KEY")
        self.options: dict[str, Any] = {
            "model": model,
            "api_base": self._base_url,
            "api_key": self._key or ("none" if keyless else None),
            "temperature": settings.llm_temperature,
            "max_tokens": settings.llm_max_tokens,
            "timeout": settings.llm_timeout,
            "max_retries": 0,  # the client's own would also retry a wrong key
            "drop_params": True,  # some models reject a temperature
        }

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
        attempt = 0
        while True:
            attempt += 1
            parts: list[str] = []
            try:
                call = self._streamed if stream else self._whole
                usage, reason = yield from call(messages, parts)
                if not parts:
                    raise _EmptyReplyError(
                        "spent its tokens before it wrote any text. Raise RAG_LLM_MAX_TOKENS"
                        if reason == "length"
                        else "sent an empty reply. Ask again, or try another model"
                    )
                return Reply("".join(parts), self._usage(usage), reason == "length")
            except Exception as error:  # litellm lets its providers' own errors through
                failure, worth_retrying = self.explain(error)
                pause = retry_after(error) or FIRST_PAUSE * 2 ** (attempt - 1)
                attempts = self._rate_limit_attempts if getattr(error, "status_code", None) == 429 else ATTEMPTS
                if parts or not worth_retrying or attempt >= attempts or pause > LONGEST_PAUSE:
                    raise failure from None
                time.sleep(pause)

    def _whole(self, messages: Messages, parts: list[str]) -> Generator[str, None, tuple[Any, str | None]]:
        response = self._litellm.completion(messages=messages, **self.options)
        choice = response.choices[0]
        if (choice.message.content or "").strip():
            parts.append(choice.message.content)
            yield choice.message.content
        return response.usage, choice.finish_reason

    def _streamed(self, messages: Messages, parts: list[str]) -> Generator[str, None, tuple[Any, str | None]]:
        chunks = self._litellm.completion(
            messages=messages, stream=True, stream_options={"include_usage": True}, **self.options
        )
        usage = reason = None
        with closing(chunks):  # so that the provider stops writing for a reader who has gone
            for chunk in chunks:
                usage = getattr(chunk, "usage", None) or usage
                for choice in chunk.choices:
                    reason = choice.finish_reason or reason
                    if choice.delta.content and (parts or choice.delta.content.strip()):
                        parts.append(choice.delta.content)
                        yield choice.delta.content
        return usage, reason

    def _usage(self, usage: Any) -> Usage:
        if not usage or not usage.total_tokens:
            return Usage(None, None, None)
        try:
            cost = sum(
                self._litellm.cost_per_token(self.options["model"], usage.prompt_tokens, usage.completion_tokens)
            )
        except Exception:  # what litellm raises for a model that it has no price for
            cost = 0
        return Usage(usage.prompt_tokens, usage.completion_tokens, cost or None)

    def explain(self, error: Exception) -> tuple[LlmError, bool]:
        """The error to show, and whether another try could help."""
        known, detail = self._litellm, self._redacted(str(error))
        status = getattr(error, "status_code", None)
        subject = f"The LLM {self.model}"
        if isinstance(error, _EmptyReplyError):
            return LlmError(f"{subject} {error}."), "MAX_TOKENS" not in detail
        if isinstance(error, known.ContextWindowExceededError):
            return ContextTooLongError(f"{subject} found the prompt too long. Lower RAG_CONTEXT_CHARS."), False
        if status == 429:
            return LlmError(f"{subject} is over its rate limit. Wait, and ask again. ({detail})"), True
        if status in (401, 403) or re.search(r"api[_ ]key|credentials", detail, re.IGNORECASE):
            remedy = "Set RAG_LLM_API_KEY, or the provider's own variable"
            return LlmError(f"{subject} has a wrong or missing key. {remedy}. ({detail})"), False
        if isinstance(error, known.Timeout):
            seconds = self.options["timeout"]
            remedy = "Raise RAG_LLM_TIMEOUT, or try later"
            return LlmTimeoutError(f"{subject} did not answer in {seconds:g} s. {remedy}."), True
        if isinstance(error, known.exceptions.MidStreamFallbackError):
            return LlmError(f"{subject} broke off its reply. Ask again. ({detail})"), True
        remedy = "Check the model's name, RAG_LLM_BASE_URL, and that the server is up"
        return LlmError(f"{subject} failed. {remedy}. ({detail})"), status is None or status >= 500

    def _redacted(self, message: str) -> str:
        secrets = [value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name) and len(value) > 7]
        for secret in filter(None, [self._key, urlsplit(self._base_url or "").password, *secrets]):
            message = message.replace(secret, "***")
        return " ".join(message.partition("Traceback")[0].split())[:300]


def settings_for(
    model: str, settings: Settings, base_url: SecretStr | None = None, api_key: SecretStr | None = None
) -> Settings:
    """For a second model, such as the judge. RAG_LLM's address and key must not reach another provider."""

    def provider(name: str) -> str:
        # Two bare names, such as gpt-4o and claude-sonnet-4, share a provider only if an address says so.
        return name.partition("/")[0] if "/" in name else "" if settings.llm_base_url else name

    if base_url is None and (settings.llm is None or provider(settings.llm) == provider(model)):
        base_url, api_key = settings.llm_base_url, api_key or settings.llm_api_key
    return settings.model_copy(update={"llm_base_url": base_url, "llm_api_key": api_key})


def retry_after(error: Exception) -> float | None:
    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", {}
    )
    value = headers.get("retry-after", "")
    try:
        seconds = (
            float(value) if value[:1].isdigit() else (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        )
    except (ValueError, TypeError):
        return None
    return max(0.0, seconds)
