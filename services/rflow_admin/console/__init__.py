"""The console: static files that use the same API as rflowctl."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

_FILES = StaticFiles(directory=Path(__file__).parent / "static")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def install(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    @app.get("/console/{path:path}", include_in_schema=False)
    async def serve(request: Request) -> Response:
        reply = await _FILES.get_response(
            _FILES.get_path(
                {**request.scope, "path": request.path_params.get("path", "index.html"), "root_path": ""}
            ),
            request.scope,
        )
        reply.headers.update(_HEADERS)
        return reply
