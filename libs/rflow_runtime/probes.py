"""/health, /ready and /metrics, which need no token."""

from typing import Literal

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, Gauge, generate_latest
from pydantic import BaseModel

from rflow_runtime.service import Service


class Health(BaseModel):
    status: Literal["ok", "degraded"]
    reasons: list[str]


def probe_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["probes"])
    ready = Gauge(
        "rflow_ready", "1 when the database, the schema and a revision are there", registry=service.metrics
    )
    ready.set_function(lambda: service.is_ready)
    degraded = Gauge("rflow_degraded", "1 when /health lists a reason", registry=service.metrics)
    degraded.set_function(lambda: bool(service.reasons()))

    def answer(response: Response, reasons: list[str], *, available: bool) -> Health:
        response.status_code = 200 if available else 503
        printable = [reason.encode("utf-8", "backslashreplace").decode() for reason in reasons]
        return Health(status="degraded" if reasons or not available else "ok", reasons=printable)

    @router.get("/health", responses={503: {"model": Health}})
    async def health(response: Response) -> Health:
        """For liveness probes. It fails only when this process's own loops are wedged."""
        wedged = [f"the loop {name} is wedged" for name in service.loops.wedged]
        return answer(response, wedged + service.reasons(), available=not wedged)

    @router.get("/ready", responses={503: {"model": Health}})
    async def readiness(response: Response) -> Health:
        """For readiness probes. It fails until the database, the schema and a revision are there."""
        return answer(
            response, [] if service.is_ready else service.loops.problems, available=service.is_ready
        )

    @router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(service.metrics), media_type=CONTENT_TYPE_LATEST)

    return router
