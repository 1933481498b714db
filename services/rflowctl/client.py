"""Calls to the admin API, through the SDK's connection. That is imported late, so that --help does not wait for it."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from rflow_sdk import paths
from rflow_sdk.errors import ApiError, BadSettings, Unreachable
from rflowctl.text import printable

if TYPE_CHECKING:
    import httpx

REFUSED = 1
USAGE = 2
UNREACHABLE = 3


def fail(message: str, code: int) -> NoReturn:
    typer.secho(f"error: {printable(message)}", err=True, fg="red")
    raise typer.Exit(code)


@contextmanager
def stream(
    method: str,
    path: str,
    *,
    as_json: bool = False,
    wait: float = 0,
    params: Mapping[str, Any] | None = None,
    content: bytes | None = None,
    expected: str | None = None,
) -> Iterator["httpx.Response"]:
    """Exits with the right code unless the reply is a success. An error with the `expected` code is raised instead."""
    from rflow_sdk.connection import Connection, Request

    try:
        # `--json` prints the reply as it is, and most readers of JSON round a large integer.
        with (
            closing(Connection(exact=False)) as connection,
            connection.stream(Request(method, path, params or {}, content, wait=wait)) as reply,
        ):
            yield reply
    except BadSettings as error:
        fail(str(error), USAGE)
    except UnicodeEncodeError:
        fail("an argument is not UTF-8 text", USAGE)
    except Unreachable as error:
        fail(str(error), UNREACHABLE)
    except ApiError as error:
        if expected and error.code == expected:
            raise
        if as_json:
            typer.echo(error.body)
        fail(str(error), USAGE if error.status in (400, 422) else REFUSED)


def request(method: str, path: str, *, as_json: bool = False, **options: Any) -> "httpx.Response":
    with stream(method, path, as_json=as_json, **options) as reply:
        reply.read()
    return reply


def route(*segments: str) -> str:
    try:
        return paths.route(*segments)
    except ValueError as error:
        fail(str(error), USAGE)
