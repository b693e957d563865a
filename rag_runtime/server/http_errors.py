"""Gives every HTTP error, the framework's own too, one JSON shape."""

from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from rag_runtime.server.failures import Failure, failure_of

PROBLEMS_SHOWN = 5


def error_response(failure: Failure) -> Response:
    return Response(failure.reply.model_dump_json(), failure.status, failure.headers, "application/json")


def handle_errors(app: FastAPI) -> None:
    for kind in (Failure, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _respond)


async def _respond(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        # Places and reasons only: the default reply would echo the input.
        problems = (
            f"{'.'.join(str(part)[:50] for part in problem['loc'])}: {problem['msg'].removeprefix('Value error, ')}."
            for problem in error.errors()[:PROBLEMS_SHOWN]
        )
        error = Failure(422, "invalid_request", " ".join(problems))
    elif isinstance(error, HTTPException):
        code, message = HTTPStatus(error.status_code).name.lower(), f"{error.detail}. /openapi.json describes the API."
        error = Failure(error.status_code, code, message, headers=error.headers)
    return error_response(failure_of(error))
