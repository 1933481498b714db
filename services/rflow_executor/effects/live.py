"""Everything outside the journal that a step can reach."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import aiohttp

from rflow_chain.records import Header
from rflow_channels.alert import Alert
from rflow_executor.effects.http import Reply, Request, exchange
from rflow_project.models.project import Project
from rflow_runtime import channels, secrets
from rflow_runtime.keys import Keyring
from rflow_runtime.nodes import Nodes


class _OnDemand(Mapping[str, Any]):
    def __init__(self, names: Collection[str], resolve: Callable[[str], Any]) -> None:
        self._names = names
        self._resolve = resolve

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return self._resolve(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Reader(Protocol):
    async def head(self) -> Header: ...

    async def balance(self, address: str, block: int) -> int: ...

    async def call(self, to: str, data: bytes, block: int) -> bytes: ...


@dataclass(frozen=True)
class Effects:
    """The real outside. A rehearsal has `RecordingEffects` in its place, which causes none."""

    variables: Mapping[str, str]
    http: aiohttp.ClientSession
    nodes: Nodes
    keys: Keyring
    _scope: dict[str, Any] = field(default_factory=dict, init=False)  # of the project that was last asked for

    async def fetch(self, request: Request) -> Reply:
        return await exchange(self.http, request)

    async def deliver(self, project: Project, channel: str, alert: Alert) -> None:
        await channels.deliver(self.http, self.variables, project, channel, alert)

    def reader(self, project: Project, network: str) -> Reader:
        return self.nodes.get(project, network)

    def secret(self, project: Project, name: str) -> str:
        return secrets.resolve(project.secrets[name], f"secrets.{name}", self.variables)

    def scope(self, project: Project) -> dict[str, Any]:
        """The names that a step's expressions get from the project.

        Secrets and keys are resolved when they are used, so a missing one holds up only the steps that need it.
        """
        if self._scope.get("project") is not project:
            names = {
                "vars": project.vars,
                "contracts": project.addresses,
                "secrets": _OnDemand(project.secrets, lambda name: self.secret(project, name)),
                "signers": _OnDemand(
                    project.signers, lambda name: {"address": self.keys.get(project, name).address}
                ),
            }
            self._scope.update(project=project, names=names)
        scope: dict[str, Any] = self._scope["names"]
        return scope
