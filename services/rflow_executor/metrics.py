"""What an executor counts and logs about its runs. Labels are names from the project file, never data."""

from datetime import timedelta
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from rflow_engine.runs.endings import Ending
from rflow_engine.triggers.workflow_error import is_watchers_run
from rflow_journal.steps import NewAttempt
from rflow_runtime.logs import log

_SECONDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600, 3600)


class ExecutorMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        self._settled = Counter(
            "rflow_runs_settled", "Runs that an executor ended", ["workflow", "status"], registry=registry
        )
        self._steps = Histogram(
            "rflow_step_duration_seconds",
            "Time per attempt",
            ["action", "outcome"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._step_timer = cache(self._steps.labels)
        self._settled_counter = cache(self._settled.labels)
        self.trigger_latency = Histogram(
            "rflow_trigger_latency_seconds",
            "From a run's claim to its first step",
            buckets=_SECONDS,
            registry=registry,
        )
        self.executing = Gauge("rflow_runs_executing", "Runs leased by this executor", registry=registry)
        self.signed = Counter(
            "rflow_transactions_signed",
            "Signed transactions, bumps included",
            ["network", "signer"],
            registry=registry,
        )

    def attempted(self, attempt: NewAttempt, duration: timedelta) -> None:
        self._step_timer(attempt.action, attempt.outcome).observe(duration.total_seconds())

    def settled(self, ending: Ending) -> None:
        if ending.rolls_back:
            return
        self._settled_counter(ending.run.workflow_name, ending.status).inc()
        if ending.error:
            details = {"run": str(ending.run.id), "workflow": ending.run.workflow_name, "error": ending.error}
            report = log.error if is_watchers_run(ending) else log.warning
            report("a run failed", status=ending.status, **details)
