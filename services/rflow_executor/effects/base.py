"""Everything outside the journal that a step can reach."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import datetime
from typing import Any, Protocol
from uuid import UUID

from rflow_chain.records import Header
from rflow_channels.alert import Alert
from rflow_engine.rehearsals.rehearsing import Mock
from rflow_executor.effects.http import Reply, Request
from rflow_journal.documents import TokenTotal
from rflow_project.models.project import Project
from rflow_values.errors import BadValue, declared
from rflow_values.function_calls import FunctionCall, FunctionReply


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


class Lookups(Protocol):
    """What a step can ask of keys, chains and functions without changing anything."""

    def signer_address(self, project: Project, name: str) -> str:
        """Of a signer that has a key."""

    def key_addresses(self) -> list[str]:
        """Of the keys that have been reached, in an order that replicas share."""

    async def block_time(self, project: Project, network: str, number: int) -> datetime: ...

    async def with_decimals(self, project: Project, totals: list[TokenTotal]) -> list[TokenTotal]: ...

    async def call_function(self, project: Project, call: FunctionCall, timeout: float) -> FunctionReply:
        """It changes nothing if the call is `only_if_pure`."""


class StepEffects(ABC):
    """`Effects` is the real outside. A rehearsal has `RecordingEffects` in its place, which causes none."""

    _scope: tuple[Project, dict[str, Any]] | None = None  # of the project that was last asked for

    @property
    @abstractmethod
    def lookups(self) -> Lookups: ...

    @abstractmethod
    async def fetch(self, request: Request) -> Reply: ...

    @abstractmethod
    async def deliver(self, project: Project, channel: str, alert: Alert) -> None: ...

    @abstractmethod
    async def call_function(self, project: Project, call: FunctionCall, timeout: float) -> FunctionReply: ...

    @abstractmethod
    def reader(self, project: Project, network: str) -> Reader: ...

    @abstractmethod
    def secret(self, project: Project, name: str) -> str: ...

    @abstractmethod
    def signal_url(self, project: Project, lineage_id: UUID, name: str) -> str: ...

    def mocked_read(self, step_key: str) -> Mock | None:
        return None

    def address_of(self, project: Project, name: str) -> str:
        """The address that a signer's calls come from."""
        signer = declared(project.signers, name, "signer")
        if why := signer.why_no_address:
            raise BadValue(why)
        return signer.safe.address if signer.safe else self.lookups.signer_address(project, name)

    def scope(self, project: Project) -> dict[str, Any]:
        """The names that a step's expressions get from the project.

        Secrets and keys are resolved when they are used, so a missing one holds up only the steps that need it.
        """
        if self._scope is None or self._scope[0] is not project:
            names = {
                "vars": project.vars,
                "contracts": project.addresses,
                "secrets": _OnDemand(project.secrets, lambda name: self.secret(project, name)),
                "signers": _OnDemand(
                    project.signers, lambda name: {"address": self.address_of(project, name)}
                ),
            }
            self._scope = (project, names)
        return self._scope[1]
