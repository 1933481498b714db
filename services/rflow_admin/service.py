"""The admin service."""

from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi_offline import FastAPIOffline

from rflow_admin import console, problems, triggers
from rflow_admin.calls import Caller, RecentReads
from rflow_admin.changes.deriving import Deriver
from rflow_admin.queues import Queue, Queues
from rflow_admin.routes import (
    address_sets,
    approvals,
    circuits,
    cursors,
    ledger,
    lineages,
    outside,
    parked,
    questions,
    records,
    recovery,
    rehearsals,
    results,
    runs,
    sign_ins,
    signals,
    status,
    values,
    workflows,
)
from rflow_admin.settlement_watch import SettlementWatch
from rflow_admin.sign_in import cookies
from rflow_admin.sign_in.cookies import Jar
from rflow_admin.sign_in.routes import router as sign_in_router
from rflow_admin.tokens import Actor, Tokens
from rflow_engine.workflows.definitions import Revision
from rflow_journal import sign_ins as signed_in
from rflow_runtime import secrets
from rflow_runtime.incident_metrics import IncidentMetrics
from rflow_runtime.service import Service
from rflow_runtime.settings import Settings

_REFRESH_HEADER = "rflow-refresh"


class Admin(Service):
    name = "admin"
    drains_requests = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.queues = Queues(settings.database_url)
        self.deriver = Deriver(self.database)
        self.tokens = Tokens(None, settings.variables)
        self._recent_reads = RecentReads()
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
            questions,
            sign_ins,
        ):
            app.include_router(module.router)
        for router in (*triggers.ROUTERS, signals.hooks, sign_in_router):
            app.include_router(router)
        console.install(app)
        return app

    async def identify(self, request: Request) -> Caller:
        recent = self._recent_reads
        is_refresh = _REFRESH_HEADER in request.headers
        return Caller(await self._actor_of(request), self.queues, self.database, recent, is_refresh)

    async def _actor_of(self, request: Request) -> Actor:
        authorization = request.headers.get("authorization", "")
        # A proxy in front may add a Basic one of its own.
        if authorization.lower().startswith("bearer") or not request.cookies:
            return self.tokens.authenticate(authorization)
        config = self.revision.project.config
        if (cookie := Jar(request, config).read(cookies.SIGN_IN)) is None:
            return self.tokens.authenticate(authorization)
        cookies.refuse_forgery(request)
        queue = Queue.STOP if request.url.path.endswith(("/freeze", "/pause")) else Queue.SIGN_IN
        digest = cookies.digest_of(cookie)
        sign_in = await self.queues.run(queue, lambda pool, _: pool.try_once(signed_in.by_cookie, digest))
        return cookies.actor_of(sign_in, cookie, config, self.tokens)

    async def follow(self, revision: Revision) -> None:
        self.tokens = Tokens(revision.project, self.settings.variables)
        missing = self.tokens.missing
        if oidc := revision.project.config.oidc:
            try:
                secrets.resolve(oidc.client_secret, "config.oidc.client_secret", self.settings.variables)
            except secrets.MissingVariable as error:
                missing = [*missing, error]
        self.loops.report_all("tokens", missing)

    async def close(self) -> None:
        await self.queues.close()
