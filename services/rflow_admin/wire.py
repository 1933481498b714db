"""Requests and replies on the wire: bounded bodies, exact JSON, and the token checked before anything else."""

from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from functools import wraps
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from rflow_admin import access
from rflow_admin.problems import API_MARK, ApiError, Code, documented
from rflow_values import exact_json
from rflow_values.errors import BadValue

MAX_BODY_BYTES = 1_000_000
_INTEGERS_HEADER = "rflow-integers"  # from a client that can read a number of any size
_wants_integers = ContextVar("wants_integers", default=False)
_NO_STORE = {"Cache-Control": "no-store"}  # a shared cache would not know that a cookie matters
REFUSALS = documented(400, 409, 413)  # what a change can answer besides


async def read_body(request: Request) -> bytes:
    too_large = ApiError(Code.BODY_TOO_LARGE, "the request body is past the limit of 1 MB")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    return bytes(body)


def parse_json(body: bytes) -> Any:
    try:
        return exact_json.loads_untrusted(body)
    except BadValue as error:
        raise ApiError(Code.BAD_REQUEST, f"the request body: {error}") from None


def json_writer() -> Callable[[Any], str]:
    return exact_json.dumps if _wants_integers.get() else exact_json.dumps_outbound


def json_reply(model: BaseModel, status: int = 200) -> Response:
    return Response(json_writer()(model.model_dump()), status, API_MARK | _NO_STORE, "application/json")


class _ExactRequest(Request):
    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            self._body = await read_body(self)
        return self._body

    async def json(self) -> Any:
        return parse_json(await self.body())


class _ApiRoute(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        @wraps(endpoint)
        async def reply_exactly(**arguments: Any) -> Any:
            result = await endpoint(**arguments)
            return (
                json_reply(result, options.get("status_code") or 200)
                if isinstance(result, BaseModel)
                else result
            )

        super().__init__(path, reply_exactly, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_authenticated(request: Request) -> Response:
            request.state.caller = await request.app.state.admin.identify(request)
            # `curl -d` labels JSON as a form. A forged form has neither a token nor the console's header.
            headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
            request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
            exact = _ExactRequest(request.scope, request.receive)
            await access.check(request.state.caller, self.path, exact)
            before = _wants_integers.set(request.headers.get(_INTEGERS_HEADER) == "exact")
            try:
                return await handle(exact)
            finally:
                _wants_integers.reset(before)

        return handle_authenticated


def api_router(tag: str) -> APIRouter:
    return APIRouter(
        prefix="/v1",
        tags=[tag],
        route_class=_ApiRoute,
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the OpenAPI document
        responses=documented(401, 403, 404, 422, 503),
    )
