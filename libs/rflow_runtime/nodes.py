"""A service's connections to its networks."""

import aiohttp
from prometheus_client import CollectorRegistry, Counter
from yarl import URL

from rflow_chain.node import Node
from rflow_chain.rpc.client import Meter, Rpc
from rflow_chain.rpc.endpoint import Endpoint
from rflow_project.models.project import Project
from rflow_project.variables import VARIABLE
from rflow_runtime import secrets
from rflow_runtime.settings import Settings


def http_session() -> aiohttp.ClientSession:
    """Callers set their own deadlines and bound their own concurrency. No cookie passes between runs."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        headers={"User-Agent": "rflow"},
    )


class Nodes:
    def __init__(self, settings: Settings, registry: CollectorRegistry | None = None) -> None:
        self._requests = Counter("rflow_rpc_requests", "JSON-RPC calls made", ["network"], registry=registry)
        self._errors = Counter(
            "rflow_rpc_errors",
            "Failed calls, reverts and refused transactions aside",
            ["network"],
            registry=registry,
        )
        self._variables = settings.variables
        self._session = http_session()
        self._nodes: dict[tuple[object, ...], Node] = {}

    def get(self, project: Project, name: str) -> Node:
        network = project.network(name)
        key = (name, network.chain_id, *network.rpc)
        if key not in self._nodes:
            field = f"networks.{name}.rpc"
            endpoints = [
                Endpoint(
                    self._session,
                    name,
                    network.chain_id,
                    _label(url),
                    secrets.resolve(url, field, self._variables, public_if_literal=True),
                )
                for url in network.rpc
            ]
            meter = Meter(self._requests.labels(name).inc, self._errors.labels(name).inc)
            self._nodes[key] = Node(Rpc(endpoints, meter))
        return self._nodes[key]

    async def close(self) -> None:
        await self._session.close()


def _label(template: str) -> str:
    if variable := VARIABLE.search(template):
        return variable[0]
    try:
        return str(URL(template).origin())
    except ValueError:
        return "URL"
