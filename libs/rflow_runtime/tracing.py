"""OpenTelemetry, by its usual variables. Nothing imports it unless they name a collector."""

import os
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from rflow_runtime.logs import log

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.id_generator import IdGenerator

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
_PROTOCOLS = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
_LONGEST_HEADER = 512  # the most of a tracestate that W3C asks anyone to pass on


def _is_asked_for(variables: Mapping[str, str]) -> bool:
    exporter = variables.get("OTEL_TRACES_EXPORTER", "").strip().lower()
    is_disabled = variables.get("OTEL_SDK_DISABLED", "").strip().lower() == "true" or exporter == "none"
    return not is_disabled and bool(exporter or any(map(variables.get, _ENDPOINTS)))


def caller_of(headers: Mapping[str, str], variables: Mapping[str, str]) -> dict[str, str]:
    """Those of a request's headers that place it in its caller's trace, if tracing is on."""
    if "traceparent" not in headers or not _is_asked_for(variables):
        return {}
    given = {name: headers.get(name, "") for name in ("traceparent", "tracestate")}
    return {name: text for name, text in given.items() if 0 < len(text) <= _LONGEST_HEADER}


def is_on(variables: Mapping[str, str]) -> bool:
    """Whether to trace. A cluster may give these variables to every process, so no mistake in them stops one."""
    if not _is_asked_for(variables):
        return False
    protocol = next(filter(None, map(variables.get, _PROTOCOLS)), "http/protobuf")
    if protocol != "http/protobuf" or "otlp" not in (variables.get("OTEL_TRACES_EXPORTER") or "otlp").lower():
        log.warning("traces are off: rflow exports only otlp, over http/protobuf")
        return False
    with suppress(ModuleNotFoundError):  # which is raised if a package above it is missing
        if find_spec("opentelemetry.exporter.otlp.proto.http"):
            return True
    log.warning("traces are off: install rflow[otel]")
    return False


def new_provider(variables: Mapping[str, str], ids: "IdGenerator | None" = None) -> "TracerProvider":
    """One that exports in the background, and drops what its collector does not take."""
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    # The library reads the environment, and so would miss .env.
    os.environ.update({name: value for name, value in variables.items() if name.startswith("OTEL_")})
    if "service.name=" not in variables.get("OTEL_RESOURCE_ATTRIBUTES", ""):
        os.environ.setdefault("OTEL_SERVICE_NAME", "rflow")
    provider = TracerProvider(id_generator=ids)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider
