"""Metrics of the whole deployment, read from the journal. A scrape costs no query."""

from collections.abc import Callable, Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from rflow_engine.incidents import overview
from rflow_engine.incidents.overview import SignerFacts
from rflow_engine.workflows import definitions
from rflow_journal import presence, tallies
from rflow_journal.base import Connection, now
from rflow_journal.statuses import UNFINISHED, RunStatus
from rflow_runtime.incident_metrics import gauge


class DeploymentGauges(Collector):
    def __init__(self) -> None:
        self._families: list[GaugeMetricFamily] = []

    def collect(self) -> Iterator[GaugeMetricFamily]:
        return iter(self._families)

    async def refresh(self, db: Connection) -> None:
        project = (await definitions.load(db)).project
        moment = await now(db)
        counts = await tallies.by_workflow(db)
        alive = [heartbeat.service for heartbeat in await presence.alive(db)]
        signers = await overview.signers(db, project)
        networks = await overview.networks(db, project)
        statuses = sorted({*UNFINISHED, RunStatus.DEAD_LETTER, RunStatus.ROLLBACK_FAILED})

        def of_signers(
            name: str, help: str, value: Callable[[SignerFacts], float | None]
        ) -> GaugeMetricFamily:
            return gauge(
                name,
                help,
                ["signer", "network"],
                [(signer.name, signer.network, value(signer)) for signer in signers],
            )

        runs = [
            (name, status, counts[name][status] if name in counts else 0)
            for name in project.workflows
            for status in statuses
        ]
        self._families = [
            gauge("rflow_runs", "Runs that are unfinished or need an operator", ["workflow", "status"], runs),
            gauge(
                "rflow_service_replicas",
                "Replicas with a fresh heartbeat",
                ["service"],
                [(name, alive.count(name)) for name in presence.SERVICES],
            ),
            gauge(
                "rflow_indexer_lag_blocks",
                "Confirmed blocks yet to be read",
                ["network"],
                [(network.name, network.lag) for network in networks],
            ),
            gauge(
                "rflow_oldest_transaction_seconds",
                "Age of the database's oldest open transaction",
                [],
                [(await presence.oldest_transaction_age(db),)],
            ),
            of_signers(
                "rflow_sends_in_flight", "Sends with an undecided nonce", lambda signer: signer.in_flight
            ),
            of_signers(
                "rflow_oldest_send_seconds",
                "How long the oldest send has been in flight",
                lambda signer: (moment - (signer.in_flight_since or moment)).total_seconds(),
            ),
            of_signers("rflow_signer_balance_wei", "Native balance", lambda signer: signer.balance),
            of_signers("rflow_signer_frozen", "1 while it signs nothing", lambda signer: bool(signer.frozen)),
        ]
