"""Turns a request away before it is parsed, if its caller or its body will not do."""

from functools import partial

import anyio
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rag_runtime.errors import RagError
from rag_runtime.server.failures import Failure, failure_of
from rag_runtime.server.http_errors import error_response
from rag_runtime.server.identity.sign_in import SignIn, bearer_token
from rag_runtime.server.origins import Origins

LARGEST_BODY = 1 << 20
BODY_SECONDS = 30
SIGN_INS_AT_ONCE = 16


class Admission:
    def __init__(self, app: ASGIApp, origins: Origins, sign_in: SignIn) -> None:
        self._app = app
        self._origins = origins
        self._sign_in = sign_in
        self._threads = anyio.CapacityLimiter(SIGN_INS_AT_ONCE)  # checking a token may wait for the store or a provider

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            self._origins.check(headers := Headers(scope=scope))
            token = bearer_token(headers.get("authorization", ""))
            check = partial(self._sign_in.caller, token)
            scope["user"] = await anyio.to_thread.run_sync(check, limiter=self._threads) if token else check()
            unread: list[Message] = [{"type": "http.request", "body": await _body(Request(scope, receive))}]
        except (Failure, RagError) as error:
            return await error_response(failure_of(error))(scope, receive, send)
        except ClientDisconnect:
            return

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replay, send)


async def _body(request: Request) -> bytes:
    too_large = Failure(413, "body_too_large", f"The body is larger than {LARGEST_BODY:,} bytes. Send less.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > LARGEST_BODY:
        raise too_large
    body = bytearray()
    with anyio.move_on_after(BODY_SECONDS) as wait:
        async for chunk in request.stream():  # a chunked body declares no length
            body += chunk
            if len(body) > LARGEST_BODY:
                raise too_large
    if wait.cancelled_caught:
        raise Failure(408, "body_too_slow", f"The body did not arrive in {BODY_SECONDS} seconds. Send it again.")
    if body and request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Failure(415, "not_json", "Send JSON, with `Content-Type: application/json`.")
    return bytes(body)
