"""Makes the calls for an embedder or a reranker, with bounded retries and errors that hold no key."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import Field, SecretStr

from rag_runtime.errors import LlmError, ModelApiError
from rag_runtime.inference.api.failures import redacted, retry_after
from rag_runtime.inference.api.providers import route_for
from rag_runtime.settings import EnvironmentSettings, Settings

Result = TypeVar("Result")

PREFIX = "litellm:"
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 60.0


class ApiSettings(EnvironmentSettings):
    embedder_base_url: SecretStr | None = None  # a URL may carry a password
    embedder_api_key: SecretStr | None = None
    reranker_base_url: SecretStr | None = None
    reranker_api_key: SecretStr | None = None
    model_timeout: float = Field(60, gt=0)


class Client:
    def __init__(self, role: str, name: str, *, needs_base_url: bool) -> None:
        settings, self._subject, self._variable = ApiSettings.load(), f"The {role} {name}", f"RAG_{role.upper()}"
        base_url, key = getattr(settings, f"{role}_base_url"), getattr(settings, f"{role}_api_key")
        if needs_base_url and not base_url:
            raise ModelApiError(f"{self._subject} runs on a server of your own. Set {self._variable}_BASE_URL.")
        try:
            self.route = route_for(
                name.removeprefix(PREFIX), Settings.model_construct(llm_base_url=base_url, llm_api_key=key)
            )
        except LlmError as error:
            raise ModelApiError(str(error).replace("RAG_LLM", self._variable)) from None
        self._timeout = settings.model_timeout

    def call(self, request: Callable[..., Result], attempts: int) -> Result:
        """Gives `request` the arguments that every call to litellm takes. It may raise for a reply that is wrong."""
        route = self.route
        arguments: dict[str, Any] = {"model": route.model, "api_base": route.base_url, "api_key": route.key}
        attempt = 1
        while True:
            try:
                return request(**arguments, timeout=self._timeout, max_retries=0)
            except Exception as error:  # litellm lets its providers' own errors through
                status = getattr(error, "status_code", None) or 500
                pause = retry_after(error) or FIRST_PAUSE * 2 ** (attempt - 1)
                if attempt < attempts and (status in (408, 429) or status >= 500) and pause <= LONGEST_PAUSE:
                    time.sleep(pause)
                    attempt += 1
                    continue
                remedy = f"its name, {self._variable}_BASE_URL, and that the server is up"
                remedy = (
                    f"{self._variable}_API_KEY" if status in (401, 403) else "its quota" if status == 429 else remedy
                )
                raise ModelApiError(
                    f"{self._subject} failed. Check {remedy}. ({redacted(str(error), route)})"
                ) from None
