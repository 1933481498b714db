"""Traces, as a collector receives them from real processes."""

import subprocess
import sys

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.backends import FUNCTIONS
from tests.support.projects import manual
from tests.support.waiting import until

TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
JOBS = """
from opentelemetry import trace
from rflow_sdk import Functions

functions = Functions()

@functions.step
def price():
    with trace.get_tracer("shop").start_as_current_span("look up"):
        return 1
"""
STEPS = """[{id: book, http_call: {url: '<SINK>/book', body: {card: '${{ trigger.input.card }}'}}}, {id: nap, delay: 1h},
    {id: price, python: price}, {id: check, assert: {that: false, message: '${{ trigger.input.card }}'}}]"""


def spans_in(sink):
    requests = (ExportTraceServiceRequest.FromString(each.body) for each in sink.at("/v1/traces"))
    return [
        span
        for each in requests
        for own in each.resource_spans
        for scope in own.scope_spans
        for span in scope.spans
    ]


async def test_a_run_is_one_trace_from_its_caller_to_its_calls_across_executors(rig, sink):
    rig.variables |= {
        "OTEL_EXPORTER_OTLP_ENDPOINT": sink.url,
        "OTEL_BSP_SCHEDULE_DELAY": "50",
        "FUNCTIONS_SECRET": "the-secret-of-the-functions",
    }
    sink.answer("/v1/traces", 200)
    (rig.folder / "jobs.py").write_text(JOBS)
    await rig.apply(FUNCTIONS, manual(STEPS.replace("<SINK>", sink.url)))
    rig.variables["FUNCTIONS_URL"] = await rig.spawn("functions", "-c", str(rig.folder / "rflow.yaml")).url()
    first = rig.spawn("executor")
    await rig.start("admin")

    async def start(**headers):
        fields = {"confirm": True, "input": {"card": "4242-private"}}
        (run_id,) = (await rig.api.post("workflows/job/trigger", json=fields, headers=headers)).json()[
            "result"
        ]["run_ids"]
        return await rig.reaches(run_id, "waiting_delay")

    await start(traceparent=f"00-{TRACE}-{CALLER}-01", tracestate="shop=7")
    await start(traceparent=f"00-{'1' * 32}-{CALLER}-00")  # which its caller does not sample
    await start(traceparent="nonsense")
    first.signal("TERM")
    await first.exit_code()
    rig.spawn("executor")
    await rig.skip_delays()
    await rig.runs_in("dead_letter", 3)
    await until(lambda: len(spans_in(sink)) == 16)

    spans = spans_in(sink)
    names = {span.span_id.hex(): span.name for span in spans} | {CALLER: "the caller", "": None}
    tree = {
        **dict.fromkeys(("step book", "step nap", "step price", "step check", "run job"), "trigger job"),
        "function price": "step price",
        "look up": "function price",
    }
    (other,) = {span.trace_id.hex() for span in spans} - {TRACE}
    for trace_id, top in ((TRACE, "the caller"), (other, None)):
        own = [span for span in spans if span.trace_id.hex() == trace_id]
        assert {span.name: names[span.parent_span_id.hex()] for span in own} == tree | {"trigger job": top}
        assert {span.name for span in own if span.status.code} == {"step check", "run job"}
    sampled, unsampled, _ = (each.headers for each in sink.at("/book"))
    _, trace_id, parent, _ = sampled["traceparent"].split("-")
    assert (trace_id, names[parent], sampled["tracestate"]) == (TRACE, "step book", "shop=7")
    assert unsampled["traceparent"].endswith("-00")
    assert not any(b"4242-private" in each.body for each in sink.at("/v1/traces"))


def test_nothing_of_the_tracing_library_is_imported_while_it_is_off():
    code = "import sys, rflow_executor.service, rflow_admin.service; sys.exit('opentelemetry.sdk' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
