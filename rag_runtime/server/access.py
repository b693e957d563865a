"""Who may call the HTTP server."""

from hashlib import sha256
from hmac import compare_digest
from re import fullmatch

from starlette.datastructures import Headers

from rag_runtime.errors import RagError
from rag_runtime.server.failures import Failure
from rag_runtime.server.hosts import is_loopback
from rag_runtime.server.settings import ServerSettings


class Access:
    def __init__(self, host: str, settings: ServerSettings) -> None:
        """`host` is the address that the server will listen on."""
        self._names = settings.host_names
        self._any_name = not is_loopback(host) and not self._names
        self._token = _digest(settings.server_token.get_secret_value()) if settings.server_token else None
        if self._token is None and not is_loopback(host):
            raise RagError(
                f"Other machines could read the documents through {host!r}. Set RAG_SERVER_TOKEN to a long random "
                "secret, or listen on 127.0.0.1."
            )

    @property
    def needs_token(self) -> bool:
        return self._token is not None

    def check(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        found = fullmatch(r"(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?", host)
        name = (found[1] or found[2]) if found else ""
        # A page can point its own name at 127.0.0.1, and so pass for the same origin.
        if not (self._any_name or is_loopback(name) or name in self._names):
            raise Failure(400, "unknown_host", "The Host header names another server. See RAG_SERVER_HOSTS.")
        foreign = headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}")
        if foreign or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            raise Failure(403, "cross_origin", "Pages of other origins may not call this server. Use their backend.")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if self._token and not (scheme.lower() == "bearer" and compare_digest(_digest(token.strip()), self._token)):
            message = "Send the server's token as `Authorization: Bearer TOKEN`."
            raise Failure(401, "unauthorized", message, headers={"WWW-Authenticate": "Bearer"})


def _digest(token: str) -> bytes:
    """Digests are all of one length, so comparing them does not give away the token's."""
    return sha256(token.encode()).digest()
