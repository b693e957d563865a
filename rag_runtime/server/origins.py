"""Refuses requests that name another server, or that a foreign page has sent."""

from re import fullmatch

from starlette.datastructures import Headers

from rag_runtime.server.failures import Failure
from rag_runtime.server.hosts import is_loopback
from rag_runtime.server.settings import ServerSettings


class Origins:
    def __init__(self, host: str, settings: ServerSettings) -> None:
        """`host` is the address that the server will listen on."""
        self._names = settings.host_names
        self._any_name = not is_loopback(host) and not self._names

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
