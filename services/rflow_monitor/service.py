"""The monitor: one replica leads and makes the checks, and any delivers the notices."""

import asyncio
import math
import time
from functools import partial

import aiohttp
from prometheus_client import Gauge

from rflow_engine.workflows.definitions import Revision
from rflow_journal.notify import Topic
from rflow_monitor import housekeeping, rounds
from rflow_monitor.callback_sender import CallbackSender
from rflow_monitor.checks.context import Heights
from rflow_monitor.gauges import DeploymentGauges
from rflow_monitor.notice_sender import NoticeSender
from rflow_project.models.project import Project
from rflow_runtime import secrets
from rflow_runtime.http import http_session
from rflow_runtime.incident_metrics import IncidentMetrics
from rflow_runtime.leadership import Leadership
from rflow_runtime.nodes import Nodes
from rflow_runtime.service import Service
from rflow_runtime.settings import Settings
from rflow_values.errors import RflowError
from rflow_values.http import connection_failure

_DEADLINE = 10
_ROUNDS_BETWEEN_LOOKS = 3  # at a network that answers, since providers charge by the call


class Monitor(Service):
    name = "monitor"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._session = http_session(settings.variables)
        self._nodes = Nodes(settings, self.metrics)
        self.nodes = self._nodes
        self._heights: dict[str, tuple[float, Heights]] = {}
        self._notice_sender = NoticeSender(self, self._session)
        self._callback_sender = CallbackSender(self, self._session)
        self._incident_metrics = IncidentMetrics(self)
        self._rounds = rounds.Rounds(self.lease)
        self._gauges = DeploymentGauges()
        self.metrics.register(self._gauges)
        self._leader = Gauge("rflow_monitor_leader", "1 on the monitor that leads", registry=self.metrics)
        self._announced = ""
        self._checked_at = -math.inf

    def begin(self) -> None:
        self._checks = self.loops.start("checks", self._check, every=1)
        self._pings = self.loops.start("heartbeat_url", self._ping, every=3600)
        self._refreshes = self.loops.poll(
            "gauges", partial(self.database.read, self._gauges.refresh), every=1
        )
        self._leadership = Leadership(self, "monitor", on_gain=self._checks.nudge)
        self._leader.set_function(lambda: self._leadership.lease is not None)
        self.loops.start(
            "housekeeping", partial(housekeeping.tidy, self.database), every=30, on=[Topic.REVISION]
        )
        self._notice_sender.begin()
        self._callback_sender.begin()
        self._incident_metrics.begin()

    async def follow(self, revision: Revision) -> None:
        self._checks.every = revision.project.check_interval.total_seconds()
        self._refreshes.every = self._checks.every
        self._checks.nudge()
        if (line := rounds.describe(revision.project)) != self._announced:
            self._announced = line
            print(line, flush=True)  # the log itself is JSON, on standard error

    async def drain(self) -> None:
        await asyncio.gather(self._notice_sender.drain(), self._callback_sender.drain())

    async def close(self) -> None:
        await self._session.close()
        await self._nodes.close()

    def reasons(self) -> list[str]:
        return super().reasons() + self._incident_metrics.reasons

    async def _check(self) -> None:
        if lease := self._leadership.lease:
            project = self.revision.project
            names = list(project.networks) if project.config.monitoring else []
            seen = await asyncio.gather(*(self._look_at(project, name) for name in names))
            await self.database.transact(self._rounds.make, lease, dict(zip(names, seen, strict=True)))
            self._checked_at = time.monotonic()
            self._pings.nudge()

    async def _look_at(self, project: Project, name: str) -> Heights | str:
        """The network's heights, or why there are none. It asks the node itself: a dead indexer publishes nothing."""
        asked_at, known = self._heights.get(name, (-math.inf, None))
        if (
            known
            and time.monotonic() - asked_at < _ROUNDS_BETWEEN_LOOKS * project.check_interval.total_seconds()
        ):
            return known
        try:
            async with asyncio.timeout(_DEADLINE):
                node = self._nodes.get(project, name)
                head = await node.head()
                seen = Heights(
                    head.number, await node.confirmed_height(head, project.networks[name].confirmations)
                )
                self._heights[name] = (time.monotonic(), seen)
                return seen
        except (RflowError, TimeoutError) as error:
            return secrets.redact_text(str(error)) or f"network {name}: no answer in time"

    async def _ping(self) -> None:
        """Fetches heartbeat_url, only after a whole round, so that a monitor which cannot check falls silent too."""
        monitoring = self.revision.project.config.monitoring
        field = "config.monitoring.heartbeat_url"
        is_fresh = time.monotonic() - self._checked_at < _DEADLINE
        if is_fresh and monitoring and monitoring.heartbeat_url:
            url = secrets.resolve(
                monitoring.heartbeat_url, field, self.settings.variables, public_if_literal=True
            )
            try:
                async with asyncio.timeout(_DEADLINE), self._session.get(url, allow_redirects=False) as reply:
                    if not reply.ok:
                        raise RflowError(f"{field} answered HTTP {reply.status}")
            except (aiohttp.ClientError, OSError, ValueError) as error:
                raise RflowError(f"cannot reach {field}: {connection_failure(error)}") from None
