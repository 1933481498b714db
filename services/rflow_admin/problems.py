"""Errors, as RFC 9457 problem documents with a stable `code`."""

from enum import StrEnum
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from rflow_admin import mistakes
from rflow_runtime.secrets import redact_text
from rflow_values import exact_json
from rflow_values.errors import RflowError

MEDIA_TYPE = "application/problem+json"
# Tells a client that it can read the body. A proxy's error page, or the HTTP server's own, lacks it.
API_MARK = {"Rflow-Api": "1"}


class Code(StrEnum):
    BAD_REQUEST = "BAD_REQUEST"
    UNAUTHORIZED = "UNAUTHORIZED"
    FORBIDDEN = "FORBIDDEN"
    NOT_FOUND = "NOT_FOUND"
    METHOD_NOT_ALLOWED = "METHOD_NOT_ALLOWED"
    BODY_TOO_LARGE = "BODY_TOO_LARGE"
    INVALID_REQUEST = "INVALID_REQUEST"
    INTERNAL = "INTERNAL"
    UNAVAILABLE = "UNAVAILABLE"
    KEY_REQUIRED = "KEY_REQUIRED"
    KEY_CONFLICT = "KEY_CONFLICT"
    SEND_IN_FLIGHT = "SEND_IN_FLIGHT"
    WRONG_STATE = "WRONG_STATE"
    PLAN_STALE = "PLAN_STALE"
    WORKFLOW_PAUSED = "WORKFLOW_PAUSED"
    CIRCUIT_OPEN = "CIRCUIT_OPEN"
    BELOW_ANCHOR = "BELOW_ANCHOR"
    ALREADY_AT_TARGET = "ALREADY_AT_TARGET"
    DEFINITION_CHANGED = "DEFINITION_CHANGED"
    NO_CHECKPOINT = "NO_CHECKPOINT"
    ROLLBACK_WINDOW_EXPIRED = "ROLLBACK_WINDOW_EXPIRED"
    IRREVERSIBLE_STEP = "IRREVERSIBLE_STEP"
    STILL_READING = "STILL_READING"


# Every other code is a refusal, and is 409.
_STATUSES = {
    Code.BAD_REQUEST: 400,
    Code.UNAUTHORIZED: 401,
    Code.FORBIDDEN: 403,
    Code.NOT_FOUND: 404,
    Code.METHOD_NOT_ALLOWED: 405,
    Code.BODY_TOO_LARGE: 413,
    Code.INVALID_REQUEST: 422,
    Code.INTERNAL: 500,
    Code.UNAVAILABLE: 503,
}


class Problem(BaseModel):
    type: str
    title: str
    status: int
    detail: str
    code: Code


class ApiError(HTTPException):
    def __init__(
        self, code: Code, detail: str, *, status: int | None = None, headers: dict[str, str] | None = None
    ):
        super().__init__(status or _STATUSES.get(code, 409), detail, headers)
        self.code = code


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}


async def _respond(request: Request, error: Exception) -> Response:
    if isinstance(error, ApiError):
        known = error
    elif isinstance(error, HTTPException):
        code = next(
            (code for code, status in _STATUSES.items() if status == error.status_code), Code.BAD_REQUEST
        )
        known = ApiError(code, error.detail, headers=dict(error.headers or {}))
    elif isinstance(error, RequestValidationError):
        known = ApiError(Code.INVALID_REQUEST, mistakes.describe(error.errors()))
    elif isinstance(error, RflowError):
        known = ApiError(Code.UNAVAILABLE, str(error), headers={"Retry-After": "5"})
    else:
        known = ApiError(Code.INTERNAL, "see the admin service's log")
    status = HTTPStatus(known.status_code)
    problem = Problem(
        type="about:blank",
        title=status.phrase,
        status=status,
        detail=redact_text(known.detail),
        code=known.code,
    )
    return Response(
        exact_json.dumps_outbound(problem.model_dump()),
        status,
        {**API_MARK, **(known.headers or {})},
        MEDIA_TYPE,
    )


def install(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, RflowError, Exception):
        app.add_exception_handler(kind, _respond)

    describe = app.openapi

    def describe_with_problems() -> dict[str, Any]:
        document = describe()
        schema = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= {**schema.pop("$defs"), "Problem": schema}
        return document

    app.openapi = describe_with_problems  # type: ignore[method-assign]
