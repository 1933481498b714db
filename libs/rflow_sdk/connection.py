"""Requests to the admin API, and which of them are tried again.

The first client imports httpx, which with its own command line takes longer than all the rest of this package.
"""

from __future__ import annotations

import json
import os
import random
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rflow_sdk.errors import ApiError, BadSettings, Unavailable, Unreachable, error_for

if TYPE_CHECKING:
    import httpx

DEFAULT_URL = "http://127.0.0.1:8400"


@dataclass(frozen=True)
class Request:
    method: str
    path: str  # below /v1
    query: Mapping[str, Any] = field(default_factory=dict)
    body: bytes | None = None
    is_repeatable: bool = False  # whether making it twice is the same as making it once
    wait: float = 0  # seconds that the reply is held back on purpose


def _find_target(url: str | None, token: str | None) -> tuple[str, str]:
    """The URL and the token: as given, or from the environment, or as `rflow start` left them in .rflow/."""
    here = Path.cwd()
    folder = next((up / ".rflow" for up in (here, *here.parents) if (up / ".rflow" / "url").is_file()), None)
    local_url = (folder / "url").read_text().strip() if folder else DEFAULT_URL
    url = (url or os.environ.get("RFLOW_URL", "")).strip().rstrip("/") or local_url
    token = (token or os.environ.get("RFLOW_TOKEN", "")).strip()
    # The local token is never offered to another server.
    is_local = url.replace("//localhost", "//127.0.0.1") == local_url
    if not token and folder and is_local and os.access(folder / "token", os.R_OK):
        token = (folder / "token").read_text().strip()
    if not token.isprintable():
        raise BadSettings("RFLOW_TOKEN holds a line break or a control character")
    return url, token


class _Connection:
    def __init__(self, url: str | None, token: str | None, timeout: float, retries: int, exact: bool) -> None:
        self._url, token = _find_target(url, token)
        self._headers = {b"Authorization": f"Bearer {token}".encode()} if token else {}
        self._headers |= {b"Rflow-Integers": b"exact"} if exact else {}
        self._timeout = timeout
        self._retries = retries

    def _options(self, request: Request) -> dict[str, Any]:
        patience = self._timeout + request.wait
        return {
            "method": request.method,
            "url": f"{self._url}/v1/{request.path}",
            "params": {name: value for name, value in request.query.items() if value is not None},
            "content": request.body,
            "headers": self._headers,
            "timeout": (5, patience, patience, patience),  # to connect, read, write and get a connection
        }

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        import httpx

        try:
            yield
        except (httpx.UnsupportedProtocol, httpx.InvalidURL):
            raise BadSettings(f"RFLOW_URL must look like {DEFAULT_URL}") from None
        except httpx.HTTPError as error:
            where = httpx.URL(self._url).copy_with(userinfo=b"")
            why = str(error) or type(error).__name__
            raise Unreachable(
                f"cannot reach rflow at {where}: {why}. Is it running? See RFLOW_URL."
            ) from error

    def _pause_before_retry(self, request: Request, error: Unreachable | Unavailable, tries: int) -> float:
        """Seconds to wait before the next try. Raises the error if none is left, or if it could do the work twice."""
        import httpx

        never_sent = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
        is_safe = request.is_repeatable or isinstance(error.__cause__, never_sent)
        if tries >= self._retries or not is_safe:
            raise error
        return random.uniform(0.5, 1) * min(0.25 * 2.0**tries, 5)


def _check_origin(reply: httpx.Response) -> None:
    if "rflow-api" not in reply.headers:
        raise Unreachable(f"what answers at RFLOW_URL is not rflow's admin API (HTTP {reply.status_code})")


def _problem(reply: httpx.Response) -> ApiError:
    problem = json.loads(reply.content)
    return error_for(reply.status_code, problem["code"], problem["detail"], reply.text)


class Connection(_Connection):
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        timeout: float = 120,
        retries: int = 4,
        exact: bool = True,
    ) -> None:
        import httpx

        super().__init__(url, token, timeout, retries, exact)
        self._http = httpx.Client()

    @contextmanager
    def stream(self, request: Request) -> Iterator[httpx.Response]:
        """A successful reply whose body is yet to be read. It is tried once."""
        with self._translating_errors(), self._http.stream(**self._options(request)) as reply:
            _check_origin(reply)
            if not reply.is_success:
                reply.read()
                raise _problem(reply)
            yield reply

    def send(self, request: Request) -> httpx.Response:
        tries = count()
        while True:
            try:
                with self.stream(request) as reply:
                    reply.read()
                return reply
            except (Unreachable, Unavailable) as error:
                time.sleep(self._pause_before_retry(request, error, next(tries)))

    def close(self) -> None:
        self._http.close()


class AsyncConnection(_Connection):
    def __init__(self, url: str | None, token: str | None, timeout: float, retries: int) -> None:
        import httpx

        super().__init__(url, token, timeout, retries, exact=True)
        # Each wait for a result holds a connection.
        self._http = httpx.AsyncClient(
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=20)
        )

    @asynccontextmanager
    async def stream(self, request: Request) -> AsyncIterator[httpx.Response]:
        with self._translating_errors():
            async with self._http.stream(**self._options(request)) as reply:
                _check_origin(reply)
                if not reply.is_success:
                    await reply.aread()
                    raise _problem(reply)
                yield reply

    async def send(self, request: Request) -> httpx.Response:
        import asyncio  # rflowctl has no use for it, and it is slow to import

        tries = count()
        while True:
            try:
                async with self.stream(request) as reply:
                    await reply.aread()
                return reply
            except (Unreachable, Unavailable) as error:
                await asyncio.sleep(self._pause_before_retry(request, error, next(tries)))

    async def close(self) -> None:
        await self._http.aclose()
