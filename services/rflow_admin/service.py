"""The admin service."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from rflow_admin import console, problems, triggers
from rflow_admin.calls import Caller
from rflow_admin.changes.deriving import Deriver
from rflow_admin.queues import Queues
from rflow_admin.routes import (
    address_sets,
    approvals,
    circuits,
    cursors,
    ledger,
    lineages,
    outside,
    parked,
    records,
    recovery,
    rehearsals,
    results,
    runs,
    signals,
    status,
    values,
    workflows,
)
from rflow_admin.settlement_watch import SettlementWatch
from rflow_admin.tokens import Tokens
from rflow_engine.workflows.definitions import Revision
from rflow_runtime.incident_metrics import IncidentMetrics
from rflow_runtime.service import Service
from rflow_runtime.settings import Settings


class Admin(Service):
    name = "admin"
    drains_requests = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.queues = Queues(settings.database_url)
        self.deriver = Deriver(self.database)
        self._tokens = Tokens(None, settings.variables)
        self._incident_metrics = IncidentMetrics(self)

    def begin(self) -> None:
        self._incident_metrics.begin()
        self.settlements = SettlementWatch(self)
        self.loops.start("emergency connection", self.queues.keep_stop_connected, every=30)

    def reasons(self) -> list[str]:
        return super().reasons() + self._incident_metrics.reasons

    def build_app(self) -> FastAPI:
        app = FastAPIOffline(
            title="rflow admin API",
            version=version("rflow"),
            description="A change answers with its plan, and is applied only with `confirm: true`.",
            redoc_url=None,
            redirect_slashes=False,
            swagger_ui_parameters={"validatorUrl": None},
        )
        app.state.admin = self
        problems.install(app)
        for module in (
            status,
            runs,
            lineages,
            results,
            signals,
            values,
            address_sets,
            workflows,
            approvals,
            cursors,
            parked,
            circuits,
            records,
            outside,
            rehearsals,
            ledger,
            recovery,
        ):
            app.include_router(module.router)
        for router in (*triggers.ROUTERS, signals.hooks):
            app.include_router(router)
        console.install(app)
        return app

    async def identify(self, authorization: str) -> Caller:
        return Caller(self._tokens.authenticate(authorization), self.queues, self.database)

    async def follow(self, revision: Revision) -> None:
        self._tokens = Tokens(revision.project, self.settings.variables)
        self.loops.report_all("tokens", self._tokens.missing)

    async def close(self) -> None:
        await self.queues.close()
