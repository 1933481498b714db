"""The session through which a service calls out."""

from collections.abc import Callable, Mapping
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


def proxy_chooser(variables: Mapping[str, str]) -> Callable[[URL], URL | None] | None:
    """What gives a URL's proxy by HTTPS_PROXY and NO_PROXY, if there is one.

    A library's own `trust_env` misses .env, and would send passwords from ~/.netrc.
    aiohttp's also asks a thread on every request.
    """
    given = (variables.get("https_proxy") or variables.get("HTTPS_PROXY") or "").strip()
    if not given:
        return None
    try:
        proxy = URL(given if "://" in given else f"http://{given}")
    except ValueError:
        raise RflowError("HTTPS_PROXY must look like http://host:3128") from None
    secrets.hide(proxy.password or "")
    exempt = {"no": variables.get("no_proxy") or variables.get("NO_PROXY") or ""}

    @lru_cache(maxsize=1000)
    def is_exempt(host: str) -> bool:
        return bool(proxy_bypass_environment(host, exempt))

    return lambda url: (
        proxy if url.scheme in ("https", "wss") and not is_exempt(f"{url.host}:{url.port}") else None
    )


def _request_class(variables: Mapping[str, str]) -> type[aiohttp.ClientRequest]:
    if (proxy_of := proxy_chooser(variables)) is None:
        return aiohttp.ClientRequest

    class ProxiedRequest(aiohttp.ClientRequest):
        def __init__(self, method: str, url: URL, **options: Any) -> None:
            if proxy_of and (proxy := proxy_of(url)):
                options["proxy"] = proxy
            super().__init__(method, url, **options)

    return ProxiedRequest
