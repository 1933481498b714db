"""A lineage as one trace. This module is imported only if tracing is on.

Any executor may take any step, days apart, so no span is held open. Each is written once it is over, and the ids
that others must know beforehand follow from the journal's own.
"""

import hashlib
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from opentelemetry.context import Context
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.trace import (
    NonRecordingSpan,
    SpanContext,
    SpanKind,
    StatusCode,
    TraceFlags,
    get_current_span,
    set_span_in_context,
)
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from rflow_engine.lineages import step_keys
from rflow_engine.runs.endings import Ending
from rflow_journal import caller_traces
from rflow_journal.base import Connection
from rflow_journal.documents import ErrorRecord
from rflow_journal.runs import Run
from rflow_journal.steps import NewAttempt
from rflow_runtime import tracing

_W3C = TraceContextTextMapPropagator()
_CALLS = ("http_call", "python")


def _id(size: int, *parts: object) -> int:
    return int.from_bytes(hashlib.sha256(" ".join(map(str, parts)).encode()).digest()[:size])


def _nanoseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 10**6) * 1000


@dataclass
class _GivenIds(IdGenerator):
    trace_id: int = 0
    span_id: int = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


class Traces:
    """What one process writes."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self.ids = _GivenIds()
        self.provider = tracing.new_provider(variables, self.ids)
        self.tracer = self.provider.get_tracer("rflow")

    async def of_runs(self, db: Connection, runs: Sequence[Run]) -> dict[UUID, "RunTrace"]:
        callers = await caller_traces.of_lineages(db, [run.lineage_id for run in runs])
        return {run.id: RunTrace(self, run, callers.get(run.lineage_id, {})) for run in runs}


class RunTrace:
    """A span has names and kinds, and never a value or a message, which may be a customer's."""

    def __init__(self, traces: Traces, run: Run, caller_headers: Mapping[str, str]) -> None:
        self._traces = traces
        self._run = run
        self._caller = _W3C.extract(caller_headers, Context())
        caller = get_current_span(self._caller).get_span_context()
        trace_id = caller.trace_id or _id(16, "trace", run.lineage_id)
        sampling = traces.provider.sampler.should_sample(self._caller, trace_id, "trigger")
        flags = TraceFlags(
            TraceFlags.SAMPLED if sampling.decision is Decision.RECORD_AND_SAMPLE else TraceFlags.DEFAULT
        )
        self._root = SpanContext(trace_id, _id(8, run.lineage_id), False, flags, caller.trace_state)

    def headers(self, key: str, started_at: datetime | None) -> dict[str, str]:
        """For a call of this attempt. One that has no span, as a poll's try, gives no time."""
        headers: dict[str, str] = {}
        _W3C.inject(
            headers, self._under(self._step_id(key, started_at) if started_at else self._root.span_id)
        )
        return headers

    def begun(self, now: datetime) -> None:
        run = self._run
        if run.epoch == 1 and run.id == run.lineage_id:
            self._write(
                f"trigger {run.workflow_name}",
                self._root.span_id,
                run.created_at,
                now,
                {},
                None,
                SpanKind.CONSUMER,
            )

    def attempted(self, attempt: NewAttempt, now: datetime) -> None:
        key = attempt.step_key
        facts = {"rflow.step": key, "rflow.action": attempt.action, "rflow.outcome": str(attempt.outcome)}
        kind = SpanKind.CLIENT if attempt.action in _CALLS else SpanKind.INTERNAL
        name = f"{'undo' if step_keys.is_undo(key) else 'step'} {step_keys.step_id_of(key)}"
        self._write(
            name, self._step_id(key, attempt.started_at), attempt.started_at, now, facts, attempt.error, kind
        )

    def ended(self, ending: Ending, now: datetime) -> None:
        """A run that is retried or rolled back ends again, and has a span for each time."""
        run = self._run
        facts = {"rflow.status": str(ending.status)}
        self._write(
            f"run {run.workflow_name}",
            secrets.randbits(64),
            run.created_at,
            now,
            facts,
            ending.error,
            SpanKind.INTERNAL,
        )

    def _step_id(self, key: str, started_at: datetime) -> int:
        return _id(8, self._run.id, key, _nanoseconds(started_at))

    def _under(self, span_id: int) -> Context:
        root = self._root
        parent = SpanContext(root.trace_id, span_id, False, root.trace_flags, root.trace_state)
        return set_span_in_context(NonRecordingSpan(parent), Context())

    def _write(
        self,
        name: str,
        span_id: int,
        start: datetime,
        end: datetime,
        facts: Mapping[str, str],
        error: ErrorRecord | None,
        kind: SpanKind,
    ) -> None:
        traces = self._traces
        traces.ids.trace_id = self._root.trace_id
        traces.ids.span_id = span_id
        parent = self._caller if span_id == self._root.span_id else self._under(self._root.span_id)
        facts = {"rflow.workflow": self._run.workflow_name, "rflow.run_id": str(self._run.id), **facts}
        span = traces.tracer.start_span(name, parent, kind, facts, start_time=_nanoseconds(start))
        if error:
            span.set_attribute("error.type", str(error["kind"]))
            span.set_status(StatusCode.ERROR)
        span.end(_nanoseconds(max(start, end)))
