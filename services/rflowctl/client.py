"""Calls to the admin API. httpx is imported late, so that --help does not wait for it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from rflowctl.text import printable

if TYPE_CHECKING:
    import httpx

REFUSED = 1
USAGE = 2
UNREACHABLE = 3
_DEFAULT_URL = "http://127.0.0.1:8400"


def fail(message: str, code: int) -> NoReturn:
    typer.secho(f"error: {printable(message)}", err=True, fg="red")
    raise typer.Exit(code)


def _target() -> tuple[str, str]:
    """The URL and token from the environment, or else those that `rflow start` left in .rflow/."""
    here = Path.cwd()
    folder = next((up / ".rflow" for up in (here, *here.parents) if (up / ".rflow" / "url").is_file()), None)
    local_url = (folder / "url").read_text().strip() if folder else _DEFAULT_URL
    url = os.environ.get("RFLOW_URL", "").strip().rstrip("/") or local_url
    token = os.environ.get("RFLOW_TOKEN", "").strip()
    # The local token is never offered to another server.
    is_local = url.replace("//localhost", "//127.0.0.1") == local_url
    if not token and folder and is_local and os.access(folder / "token", os.R_OK):
        token = (folder / "token").read_text().strip()
    if not token.isprintable():
        fail("RFLOW_TOKEN holds a line break or a control character", USAGE)
    return url, token


@contextmanager
def stream(
    method: str, path: str, *, as_json: bool = False, wait: float = 0, **options: Any
) -> Iterator["httpx.Response"]:
    """Exits with the right code unless the reply is a success."""
    import httpx

    url, token = _target()
    headers = {b"Authorization": f"Bearer {token}".encode()} if token else {}
    try:
        with httpx.stream(
            method,
            f"{url}/v1/{path}",
            headers=headers,
            timeout=httpx.Timeout(120 + wait, connect=5),
            **options,
        ) as reply:
            if "rflow-api" not in reply.headers:
                fail(
                    f"what answers at RFLOW_URL is not rflow's admin API (HTTP {reply.status_code})",
                    UNREACHABLE,
                )
            if not reply.is_success:
                reply.read()
                _exit_for(reply, as_json)
            yield reply
    except (httpx.UnsupportedProtocol, httpx.InvalidURL):
        fail(f"RFLOW_URL must look like {_DEFAULT_URL}", USAGE)
    except httpx.HTTPError as error:
        where = httpx.URL(url).copy_with(userinfo=b"")
        fail(
            f"cannot reach rflow at {where}: {error or type(error).__name__}. Is it running? See RFLOW_URL.",
            UNREACHABLE,
        )


def _exit_for(reply: "httpx.Response", as_json: bool) -> NoReturn:
    if as_json:
        typer.echo(reply.text)
    problem = reply.json()
    fail(f"{problem['code']}: {problem['detail']}", USAGE if reply.status_code in (400, 422) else REFUSED)


def request(method: str, path: str, *, as_json: bool = False, **options: Any) -> "httpx.Response":
    with stream(method, path, as_json=as_json, **options) as reply:
        reply.read()
    return reply


def route(*segments: str) -> str:
    from urllib.parse import quote

    if any(segment in ("", ".", "..") for segment in segments):
        fail("a name or an id is empty", USAGE)
    return "/".join(quote(segment, safe="", errors="replace") for segment in segments)
