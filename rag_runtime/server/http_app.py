"""The HTTP routes."""

from collections.abc import AsyncIterator
from contextlib import ExitStack
from typing import Annotated, Any

from anyio import CapacityLimiter, Semaphore, to_thread
from fastapi import Depends, FastAPI, Request
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer

from rag_runtime.errors import RagError
from rag_runtime.results import Answer
from rag_runtime.server import chat_completions, inputs
from rag_runtime.server.admission import Admission
from rag_runtime.server.events import EVENT_STREAM, answer_events
from rag_runtime.server.failures import Failure
from rag_runtime.server.hosts import is_loopback
from rag_runtime.server.http_errors import handle_errors
from rag_runtime.server.identity.sign_in import SignIn
from rag_runtime.server.origins import Origins
from rag_runtime.server.replies import Claims, DocumentPage, ErrorReply, Health, Passages, Span
from rag_runtime.server.service import Service
from rag_runtime.server.settings import ServerSettings
from rag_runtime.store.reader import Store


def create_app(whole: Service, store: Store, settings: ServerSettings, host: str = "127.0.0.1") -> FastAPI:
    """`host` is the address that the app will be served on, which decides who may call it."""
    sign_in = SignIn(store, settings, admits_anonymous=is_loopback(host) and not settings.server_token)
    if not (sign_in.admits_anonymous or sign_in.is_possible):
        raise RagError(
            f"Other machines could read the documents through {host!r}. Make a token with `rag tokens create`, set "
            "RAG_OIDC_ISSUER or RAG_SERVER_TOKEN, or listen on 127.0.0.1."
        )
    app = FastAPI(
        title="rag-assets",
        summary="Cited answers from a folder of documents.",
        version="1",
        docs_url=None,  # both pages load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        dependencies=[Depends(HTTPBearer(auto_error=False))] if sign_in.is_possible else [],  # only for OpenAPI
        responses={
            "4XX": {"model": ErrorReply, "description": "The request is at fault, or the server is busy."},
            "5XX": {"model": ErrorReply, "description": "The LLM (502, 504) or the store (503) is at fault."},
        },
    )
    app.add_middleware(Admission, origins=Origins(host, settings), sign_in=sign_in)
    handle_errors(app)

    # Answers and health have threads of their own, so a slow LLM or many searches hold up nothing else.
    answer_threads, health_threads = CapacityLimiter(settings.server_answers), CapacityLimiter(2)
    free_slots = Semaphore(settings.server_answers, fast_acquire=True)

    async def answer_slot() -> AsyncIterator[ExitStack]:
        """Held until the reply has been sent or the client has hung up."""
        if not free_slots.value:
            raise Failure(429, "busy", "Too many answers are in progress. Ask again.", headers={"Retry-After": "1"})
        async with free_slots:
            with ExitStack() as cleanup:
                yield cleanup

    async def callers_part(request: Request) -> Service:
        return whole.for_caller(request.scope["user"])

    own: Any = Depends(callers_part)
    unbuffered = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    event = {"event": {"enum": ["text", "answer", "error"]}, "data": {"type": "string"}}
    order = "`text` events, then one `answer` or one `error`."
    events = {"schema": {"type": "object", "properties": event, "description": order}}

    @app.post("/v1/query", response_model=Answer, responses={200: {"content": {EVENT_STREAM: events}}})
    async def query(
        body: inputs.QueryRequest,
        request: Request,
        cleanup: Annotated[ExitStack, Depends(answer_slot)],
        service: Service = own,
    ) -> Any:
        """Answers with citations, and a `status` that says how sure it is.

        Streams with `"stream": true` or `Accept: text/event-stream`.
        """
        accepts_events = EVENT_STREAM in request.headers.get("accept", "").lower()
        if not (body.stream if "stream" in body.model_fields_set else accepts_events):
            return await to_thread.run_sync(service.ask, body, limiter=answer_threads)
        started = await to_thread.run_sync(service.start_answer, body, limiter=answer_threads)
        cleanup.callback(started.rest.close)
        return StreamingResponse(answer_events(started, answer_threads), headers=unbuffered, media_type=EVENT_STREAM)

    chunks = {"schema": {"type": "object", "properties": {"data": {"type": "string"}}}}

    @app.post("/v1/chat/completions", responses={200: {"content": {EVENT_STREAM: chunks}}})
    async def chat_completion(
        body: chat_completions.ChatRequest, cleanup: Annotated[ExitStack, Depends(answer_slot)], service: Service = own
    ) -> Any:
        """Answers the last message as OpenAI's API would, with the sources listed under the answer."""
        asked = body.as_query()
        if not body.stream:
            return chat_completions.completion(await to_thread.run_sync(service.ask, asked, limiter=answer_threads))
        started = await to_thread.run_sync(service.start_answer, asked, limiter=answer_threads)
        cleanup.callback(started.rest.close)
        events = chat_completions.chunks(started, answer_threads, with_usage=body.wants_usage)
        return StreamingResponse(events, headers=unbuffered, media_type=EVENT_STREAM)

    @app.get("/v1/models")
    async def models() -> dict[str, Any]:
        """Lists the one model that chat clients may choose."""
        return {"object": "list", "data": [chat_completions.MODEL]}

    @app.post("/v1/search")
    async def search(body: inputs.SearchRequest, service: Service = own) -> Passages:
        """The passages that best match a question. No two overlap."""
        return await to_thread.run_sync(service.search, body)

    @app.post("/v1/verify", dependencies=[Depends(answer_slot)])
    async def verify(body: inputs.VerifyRequest, service: Service = own) -> Claims:
        """Says of each claim in a text whether the given passages support or contradict it."""
        return await to_thread.run_sync(service.verify, body, limiter=answer_threads)

    @app.get("/v1/documents")
    async def documents(
        offset: inputs.Offset = 0,
        limit: inputs.Limit = 100,
        release: inputs.ExpectedRelease = None,
        service: Service = own,
    ) -> DocumentPage:
        """A page of the indexed documents, in the order of their paths."""
        return await to_thread.run_sync(service.documents, offset, limit, release)

    @app.get("/v1/text")
    async def text(
        document: inputs.DocumentName,
        start: inputs.Position = 0,
        end: inputs.Position | None = None,
        release: inputs.ExpectedRelease = None,
        service: Service = own,
    ) -> Span:
        """A span of a document's text, such as a cited passage. The reply's `end` says where a long one was cut."""
        return await to_thread.run_sync(service.span, document, start, end, release)

    @app.get("/health")
    async def health(service: Service = own) -> Health:
        """Whether the published release opens. The LLM is not called."""
        return await to_thread.run_sync(service.health, limiter=health_threads)

    return app
