"""Running a service as a process."""

import asyncio
import gc
import os
import signal
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import uvicorn
import uvloop

from rflow_runtime import logs
from rflow_runtime.listening import bind
from rflow_runtime.logs import log
from rflow_runtime.loops import until_next_multiple
from rflow_runtime.probes import probe_routes
from rflow_runtime.service import Service
from rflow_runtime.settings import Settings

# Inside the 30 s that Kubernetes allows by default.
_STOP_DEADLINE = 25


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self._told_to_stop = asyncio.Event()

    def stop(self) -> None:
        self.should_exit = True
        self._told_to_stop.set()

    async def main_loop(self) -> None:
        """uvicorn's own wakes ten times a second to see whether to stop, which shows in an idle service's CPU."""
        while not await self.on_tick(0):  # at 0 it renews the Date header
            with suppress(TimeoutError):
                async with asyncio.timeout(until_next_multiple(1)):
                    await self._told_to_stop.wait()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


@asynccontextmanager
async def running(service: Service) -> AsyncIterator[int]:
    """Runs the service and its HTTP server, and gives the port."""
    listener = bind(service.settings.host, service.settings.port)
    app = service.build_app()
    app.include_router(probe_routes(service))
    config = uvicorn.Config(
        app, log_config=None, access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=5
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    service.start()
    try:
        yield listener.getsockname()[1]
    finally:
        server.stop()
        log.info("stopping")
        if service.drains_requests:
            await serving
        await service.stop()
        await serving


def serve(service_type: type[Service], settings: Settings) -> None:
    logs.configure(service_type.name, settings.variables.get("RFLOW_LOG_LEVEL", "info"))
    # What the imports made lives for ever, so the collector need not keep walking it.
    gc.freeze()
    uvloop.run(_serve(service_type, settings))


async def _serve(service_type: type[Service], settings: Settings) -> None:
    stop = asyncio.Event()
    event_loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        event_loop.add_signal_handler(number, stop.set)
    service = service_type(settings)

    async def stop_if_orphaned() -> None:
        if str(os.getppid()) != settings.variables["RFLOW_PARENT_PID"]:
            stop.set()

    async with running(service) as port:
        log.info("listening", host=settings.host, port=port)
        if "RFLOW_PARENT_PID" in settings.variables:
            service.loops.poll("parent", stop_if_orphaned, every=1)
        await stop.wait()
        # Whatever is cut short here is safe, as after a crash.
        event_loop.call_later(_STOP_DEADLINE, os._exit, 1)
    log.info("stopped")
