"""The session through which a service calls out."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
from yarl import URL

from rflow_runtime import secrets
from rflow_values.errors import RflowError


def http_session(variables: Mapping[str, str], *, opens_sockets: bool = False) -> aiohttp.ClientSession:
    """Callers set their own deadlines and bound their own concurrency. No cookie passes between runs."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        headers={"User-Agent": "rflow"},
        request_class=_request_class(variables),
        trace_configs=[_refusing_redirects()] if opens_sockets else None,
    )


def _refusing_redirects() -> aiohttp.TraceConfig:
    """A WebSocket's handshake has no `allow_redirects`, and would take its secret headers wherever it is sent."""

    async def refuse(*_: object) -> None:
        raise aiohttp.ClientError

    hooks = aiohttp.TraceConfig()
    hooks.on_request_redirect.append(refuse)
    return hooks


def _request_class(variables: Mapping[str, str]) -> type[aiohttp.ClientRequest]:
    """One that honours HTTPS_PROXY and NO_PROXY.

    aiohttp's own `trust_env` misses .env, asks a thread on every request, and would send passwords from ~/.netrc.
    """
    given = (variables.get("https_proxy") or variables.get("HTTPS_PROXY") or "").strip()
    if not given:
        return aiohttp.ClientRequest
    try:
        proxy = URL(given if "://" in given else f"http://{given}")
    except ValueError:
        raise RflowError("HTTPS_PROXY must look like http://host:3128") from None
    secrets.hide(proxy.password or "")
    exempt = {"no": variables.get("no_proxy") or variables.get("NO_PROXY") or ""}

    @lru_cache(maxsize=1000)
    def is_exempt(host: str) -> bool:
        return bool(proxy_bypass_environment(host, exempt))

    class ProxiedRequest(aiohttp.ClientRequest):
        def __init__(self, method: str, url: URL, **options: Any) -> None:
            if url.scheme in ("https", "wss") and not is_exempt(f"{url.host}:{url.port}"):
                options["proxy"] = proxy
            super().__init__(method, url, **options)

    return ProxiedRequest
