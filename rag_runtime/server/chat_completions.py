"""Speaks OpenAI's chat completions protocol, so that its clients and chat front ends work unchanged."""

import time
import uuid
from collections.abc import AsyncIterator
from itertools import pairwise
from typing import Any

from anyio import CapacityLimiter
from pydantic import BaseModel, Field, ValidationError

from rag_runtime.answering.question.conversation import LONGEST_TURN, TURNS_KEPT
from rag_runtime.results import Answer
from rag_runtime.retrieval.search import LONGEST_QUESTION
from rag_runtime.server import inputs
from rag_runtime.server.events import data_line, pieces
from rag_runtime.server.failures import Failure, failure_of
from rag_runtime.server.markdown import as_said, footer, inert
from rag_runtime.server.replies import BriefAnswer
from rag_runtime.server.service import StartedAnswer

MODEL = {"id": "rag-assets", "object": "model", "created": 0, "owned_by": "rag-assets"}


class Part(BaseModel):
    text: str = ""  # an image or a file has none


class Message(BaseModel):
    role: str
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content) if isinstance(self.content, list) else self.content or ""


class ChatRequest(BaseModel):
    """Other fields, such as `model` and `temperature`, are ignored, and so are system messages."""

    messages: list[Message] = Field(min_length=1)
    stream: bool | None = Field(None, strict=True)
    stream_options: dict[str, Any] | None = None
    where: inputs.Filter = None

    @property
    def wants_usage(self) -> bool:
        return bool((self.stream_options or {}).get("include_usage"))

    def as_query(self) -> inputs.QueryRequest:
        said = [message for message in self.messages if message.role in ("user", "assistant")]
        history = [
            (asked.text[:LONGEST_TURN], as_said(reply.text)[:LONGEST_TURN])
            for asked, reply in pairwise(said)
            if (asked.role, reply.role) == ("user", "assistant")
        ]
        try:
            question = said[-1].text if said and said[-1].role == "user" else ""
            return inputs.QueryRequest.model_validate(
                {"question": question, "history": history[-TURNS_KEPT:], "where": self.where}
            )
        except ValidationError:
            message = f"The last message must be the user's, with a text of up to {LONGEST_QUESTION:,} characters."
            raise Failure(422, "invalid_request", message) from None


def completion(answer: Answer) -> dict[str, Any]:
    message = {"role": "assistant", "content": inert(answer.text) + footer(answer)}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return _head("chat.completion") | {"choices": [choice], "usage": _usage(answer), "rag": BriefAnswer.of(answer)}


async def chunks(started: StartedAnswer, threads: CapacityLimiter, *, with_usage: bool) -> AsyncIterator[bytes]:
    head, written, sent = _head("chat.completion.chunk"), "", 0

    def chunk(delta: dict[str, str], finish_reason: str | None = None, **fields: Any) -> bytes:
        return data_line(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]} | fields)

    yield chunk({"role": "assistant", "content": ""})
    try:
        async for piece in pieces(started, threads):
            written += piece
            new = inert(written)[sent:]
            sent += len(new)
            yield chunk({"content": new})
        answer = started.rest.answer
    except Exception as error:  # the status has been sent
        yield data_line({"error": failure_of(error, started.release).reply.error})
        return
    yield chunk({"content": footer(answer)})
    yield chunk({}, "stop", rag=BriefAnswer.of(answer))
    if with_usage:
        yield data_line(head | {"choices": [], "usage": _usage(answer)})
    yield b"data: [DONE]\n\n"


def _head(kind: str) -> dict[str, Any]:
    return {"id": f"chatcmpl-{uuid.uuid4().hex}", "object": kind, "created": int(time.time()), "model": MODEL["id"]}


def _usage(answer: Answer) -> dict[str, int]:
    prompt, written = answer.usage.prompt_tokens or 0, answer.usage.completion_tokens or 0
    return {"prompt_tokens": prompt, "completion_tokens": written, "total_tokens": prompt + written}
