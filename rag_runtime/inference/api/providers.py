"""Works out where a call to a model goes, with which key, and what it costs. Nothing here calls a server."""

import os
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from dotenv import dotenv_values
from pydantic import SecretStr

from rag_runtime.aws_variables import adopt_aws_variables
from rag_runtime.errors import LlmError
from rag_runtime.extras import require_extra
from rag_runtime.settings import Settings

# Given no key, litellm takes one from the environment, and OpenAI's for most providers that have none of their own.
NO_KEY = "none"
_PROVIDER_VARIABLE = re.compile(r"(?!RAG_)(\w+_API_(KEY|BASE|VERSION)|\w+_BASE_URL|(AZURE|VERTEXAI)_\w+|HF_TOKEN)")
_AZURE = ("azure.com", "azure.us", "azure.cn", "microsoft.com", "azure-api.net")
# litellm states the addresses of the other providers.
_DOMAINS = {
    "openai": ("openai.com",),
    "anthropic": ("anthropic.com",),
    "gemini": ("googleapis.com",),
    "vertex_ai": ("googleapis.com",),
    "azure": _AZURE,
    "azure_ai": _AZURE,
    "bedrock": ("amazonaws.com", "api.aws"),
    "cohere": ("cohere.com", "cohere.ai"),
    "cohere_chat": ("cohere.com", "cohere.ai"),
    "huggingface": ("huggingface.co", "huggingface.cloud"),
    "ollama": ("ollama.com",),
    "ollama_chat": ("ollama.com",),
    "openrouter": ("openrouter.ai",),
}
# These have no address but the user's, so their own variable is meant for it.
_SELF_HOSTED = ("hosted_vllm", "infinity", "litellm_proxy", "llamafile", "lm_studio", "openai_like", "xinference")


@dataclass(frozen=True)
class Route:
    model: str  # as litellm names it
    provider: str
    base_url: str | None
    key: str | None  # None leaves it to the provider's own variables
    facts: dict[str, Any]  # from litellm's list of models, if it is there

    @property
    def is_ollama(self) -> bool:
        return self.provider.startswith("ollama")


def route_for(model: str, settings: Settings) -> Route:
    """A provider's own key goes only to that provider. Any other address gets RAG_LLM_API_KEY, or none."""
    require_extra("llm", f"The model {model}")
    _adopt_provider_variables()
    import litellm  # seconds to load

    litellm.suppress_debug_info = True  # else it prints to standard output
    base_url = settings.llm_base_url.get_secret_value() if settings.llm_base_url else None
    key = settings.llm_api_key.get_secret_value() if settings.llm_api_key else None
    if base_url and model.partition("/")[0] not in litellm.provider_list:
        model = f"openai/{model}"
    try:
        name, provider, own_key, own_url = litellm.get_llm_provider(model)
    except litellm.BadRequestError:
        raise LlmError(f"The model {model} has no known provider. Name it like openai/{model}.") from None
    own_key = own_key or os.environ.get(f"{provider.upper()}_API_KEY")
    if base_url and provider not in _SELF_HOSTED and not _is_own_address(base_url, provider, own_url):
        if provider == "vertex_ai":  # litellm sends Google's token whatever key it is given
            raise LlmError("Google's credentials would go to RAG_LLM_BASE_URL. If they should, use VERTEXAI_API_BASE.")
        key = key or NO_KEY
    elif provider in litellm.openai_compatible_providers and provider != "azure_ai":
        key = key or own_key or (NO_KEY if base_url or os.environ.get("OPENAI_API_KEY") else None)
    if provider.startswith("ollama"):  # else litellm looks its price up, at times at Ollama's default address
        free = {"litellm_provider": provider, "mode": "chat", "input_cost_per_token": 0, "output_cost_per_token": 0}
        litellm.model_cost.setdefault(f"{provider}/{name}", free)
    facts = litellm.model_cost.get(f"{provider}/{name}") or litellm.model_cost.get(name) or {}
    return Route(model, provider, base_url, key, facts)


def cost_of(route: Route, prompt_tokens: int, completion_tokens: int) -> float | None:
    """Returns US dollars, or None if unknown. For a model that it does not list, litellm would ask a server."""
    import litellm

    if not route.facts.get("input_cost_per_token"):
        return None
    try:
        return sum(litellm.cost_per_token(route.model, prompt_tokens, completion_tokens)) or None
    except Exception:  # what litellm raises for a model that it lists under another provider
        return None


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


def _adopt_provider_variables() -> None:
    for name, value in dotenv_values(".env", encoding="utf-8-sig").items():
        if value and _PROVIDER_VARIABLE.fullmatch(name):
            os.environ.setdefault(name, value)
    adopt_aws_variables()


def _is_own_address(url: str, provider: str, own_url: str | None) -> bool:
    host = urlsplit(url).hostname or ""
    if own_url:
        return urlsplit(own_url)[:2] == urlsplit(url)[:2]
    return any(f".{host}".endswith(f".{domain}") for domain in _DOMAINS.get(provider, ()))
