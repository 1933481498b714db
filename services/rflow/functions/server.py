"""Serves a project's functions to executors, over signed HTTP."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import structlog
import uvloop
from aiohttp import web

from rflow.functions.environment import without_powers
from rflow.functions.loading import load_functions
from rflow_project.environment import read_environment
from rflow_project.loading import load_functions_host
from rflow_runtime import logs, secrets, tracing
from rflow_runtime.listening import bind
from rflow_sdk.functions import Functions
from rflow_values import exact_json, signing
from rflow_values.function_calls import CALL_PATH, LIST_PATH

log = structlog.get_logger()

_THREADS = 64
_MAX_REQUEST_BYTES = 20_000_000
_STOP_DEADLINE = 25


@asynccontextmanager
async def serving(functions: Functions, secret: str, host: str, port: int) -> AsyncIterator[int]:
    """Gives the port. On leaving, calls that are under way may finish."""
    signer = signing.plain_signer(secret)
    answer_call: Callable[[Any], Awaitable[Any]] = functions.answer
    if tracing.is_on(os.environ):
        from rflow.functions.traces import traced

        answer_call = traced(answer_call, os.environ)

    def signed(answer: Callable[[Any], Awaitable[Any]]) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(request: web.Request) -> web.Response:
            content = await request.read()
            if why := signing.why_unsigned(signer, request.headers, content):
                return web.Response(status=401, text=why)
            body = exact_json.dumps(await answer(exact_json.loads(content))).encode()
            message_id = f"{request.headers['webhook-id']}-reply"
            return web.Response(body=body, headers=signing.signed_headers(signer, message_id, body))

        return handle

    async def list_functions(_: object) -> dict[str, bool]:
        return functions.purity

    async def probe(_: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    app = web.Application(client_max_size=_MAX_REQUEST_BYTES)
    app.add_routes([web.post(CALL_PATH, signed(answer_call)), web.post(LIST_PATH, signed(list_functions))])
    app.add_routes([web.get("/health", probe), web.get("/ready", probe)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=_STOP_DEADLINE)
    await runner.setup()
    try:
        listener = bind(host, port)
        await web.SockSite(runner, listener, backlog=2048).start()
        yield listener.getsockname()[1]
    finally:
        await runner.cleanup()


def run_functions(path: Path, host: str, port: int, env_files: list[Path]) -> None:
    document, settings = load_functions_host(path)
    variables = without_powers(document, read_environment(*env_files))
    os.environ.clear()
    os.environ.update(variables)
    logs.configure("functions", variables.get("RFLOW_LOG_LEVEL", "info"))
    secret = secrets.resolve(settings.secret, "functions.secret", variables)
    for name, template in (document.get("secrets") or {}).items():
        with suppress(secrets.MissingVariable):  # so that a traceback does not show them
            secrets.resolve(str(template), f"secrets.{name}", variables)
    uvloop.run(_serve(load_functions(path.parent, settings.module), secret, host, port))


async def _serve(functions: Functions, secret: str, host: str, port: int) -> None:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    parent = os.environ.get("RFLOW_PARENT_PID")
    async with serving(functions, secret, host, port) as bound:
        log.info("listening", host=host, port=bound, functions=sorted(functions.purity))
        while not stop.is_set() and parent in (None, str(os.getppid())):
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), 1)
        signal.alarm(_STOP_DEADLINE)  # a function that hangs in its thread would keep the process alive
    log.info("stopped")
