"""A span around each function, under which the user's own spans nest. It is imported only if tracing is on."""

from collections.abc import Awaitable, Callable, Mapping

from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from rflow_runtime import tracing
from rflow_values.function_calls import FunctionCall, FunctionReply

Answer = Callable[[FunctionCall], Awaitable[FunctionReply]]


def traced(answer: Answer, variables: Mapping[str, str]) -> Answer:
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):  # the user's module has set none
        trace.set_tracer_provider(tracing.new_provider(variables))
    tracer = trace.get_tracer("rflow")

    async def in_span(call: FunctionCall) -> FunctionReply:
        if "trace_headers" not in call:
            return await answer(call)
        step = TraceContextTextMapPropagator().extract(call["trace_headers"])
        with tracer.start_as_current_span(f"function {call['function']}", step, trace.SpanKind.SERVER):
            return await answer(call)

    return in_span
