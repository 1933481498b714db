"""A service's connections to its networks."""

from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, Counter
from yarl import URL

from rflow_chain.node import Node
from rflow_chain.rpc.client import Meter, Rpc
from rflow_chain.rpc.endpoint import BATCH_SIZE, Endpoint
from rflow_chain.rpc.pacing import Pacer, fair_share
from rflow_chain.rpc.transport import Transport
from rflow_journal.documents import EndpointUse
from rflow_journal.presence import SERVICES
from rflow_project.models.chain import RpcEntry
from rflow_project.models.project import Project
from rflow_project.variables import VARIABLE
from rflow_runtime import secrets
from rflow_runtime.http import http_session
from rflow_runtime.settings import Settings
from rflow_values.errors import RflowError


class Nodes:
    def __init__(
        self, settings: Settings, registry: CollectorRegistry | None = None, *, eagerness: float = 1
    ) -> None:
        """`eagerness` is this process's weight when several compete for a provider's allowance."""
        self._requests = Counter("rflow_rpc_requests", "JSON-RPC calls made", ["network"], registry=registry)
        self._errors = Counter(
            "rflow_rpc_errors",
            "Failed calls, reverts and refused transactions aside",
            ["network"],
            registry=registry,
        )
        self._throttled = Counter(
            "rflow_rpc_throttled",
            "Calls put off because an endpoint limits their rate",
            ["network"],
            registry=registry,
        )
        self._variables = settings.variables
        self._eagerness = eagerness
        self._session = http_session(settings.variables, opens_sockets=True)
        self._nodes: dict[tuple[str, int], tuple[list[RpcEntry], list[Endpoint], Node]] = {}

    def get(self, project: Project, name: str) -> Node:
        """The network's node, which keeps what it has learned until the network's `rpc` is edited."""
        network = project.network(name)
        known = self._nodes.get((name, network.chain_id))
        if known is None or known[0] != network.rpc:
            endpoints = [self._endpoint(name, network.chain_id, entry) for entry in network.rpc]
            meter = Meter(
                *(counter.labels(name).inc for counter in (self._requests, self._errors, self._throttled))
            )
            known = (network.rpc, endpoints, Node(Rpc(endpoints, meter)))
            self._nodes[name, network.chain_id] = known
        return known[2]

    def uses(self) -> list[EndpointUse]:
        """What this process tells the others of each endpoint."""
        return [
            EndpointUse(
                chain_id=endpoint.chain_id,
                place=place,
                label=endpoint.label,
                calls_a_minute=round(endpoint.pacer.used * 60),
                is_throttled=endpoint.pacer.is_throttled,
            )
            for place, endpoint in self._endpoints()
        ]

    @property
    def has_declared_limit(self) -> bool:
        return any(endpoint.rate_limit for _, endpoint in self._endpoints())

    def share_with(self, others: Sequence[EndpointUse]) -> None:
        """Takes this process's part of each declared rate_limit, given what the other processes use."""
        for place, endpoint in self._endpoints():
            if endpoint.rate_limit:
                rivals = [
                    use for use in others if (use["chain_id"], use["place"]) == (endpoint.chain_id, place)
                ]
                endpoint.pacer.share = fair_share(
                    endpoint.rate_limit, (use["calls_a_minute"] / 60 for use in rivals)
                )

    async def close(self) -> None:
        await self._session.close()

    def _endpoints(self) -> Iterator[tuple[int, Endpoint]]:
        for _, endpoints, _ in self._nodes.values():
            yield from enumerate(endpoints)

    def _endpoint(self, name: str, chain_id: int, entry: RpcEntry) -> Endpoint:
        def resolve(template: str) -> str:
            return secrets.resolve(template, f"networks.{name}.rpc", self._variables, public_if_literal=True)

        headers = {header: resolve(value) for header, value in entry.headers.items()}
        if bad := next((header for header, value in headers.items() if not value.isprintable()), None):
            raise RflowError(
                f"the header {bad} of networks.{name}.rpc has a line break or another control character"
            )
        url = resolve(entry.url)
        if "authorization" in map(str.lower, headers) and "@" in url.partition("://")[2].partition("/")[0]:
            raise RflowError(
                f"networks.{name}.rpc has both an Authorization header and a user in its URL. Remove one."
            )
        pacer = Pacer(self._eagerness)
        if entry.rate_limit:  # until the other processes have been heard from
            pacer.share = entry.rate_limit / len(SERVICES)
        transport = Transport(self._session, url, headers)
        return Endpoint(
            transport,
            name,
            chain_id,
            _label(entry.url),
            entry.max_batch or BATCH_SIZE,
            entry.rate_limit,
            pacer,
        )


def _label(template: str) -> str:
    if variable := VARIABLE.search(template):
        return variable[0]
    try:
        return str(URL(template).origin())
    except ValueError:
        return "URL"
