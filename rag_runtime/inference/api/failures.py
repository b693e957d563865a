"""Reads a failed call's error: how long to wait, and what of it may be shown."""

import os
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from rag_runtime.inference.api.providers import NO_KEY, Route

_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")


def redacted(message: str, route: Route) -> str:
    """Returns the message on one short line, without any key or password."""
    secrets = [value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name) and len(value) > 7]
    secrets += [route.key or "", urlsplit(route.base_url or "").password or ""]
    for secret in sorted(set(secrets) - {"", NO_KEY}, key=len, reverse=True):
        message = message.replace(secret, "***")
    return " ".join(message.partition("Traceback")[0].split())[:300]


def retry_after(error: Exception) -> float | None:
    """Returns the seconds that the server asks for: in a header or, from Gemini, in the error's body."""
    if delay := _RETRY_DELAY.search(str(error)):
        return float(delay[1])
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
