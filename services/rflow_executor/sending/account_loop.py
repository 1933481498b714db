"""The loop of one account. One executor leads it at a time, and each turn starts from the journal."""

from abc import ABC, abstractmethod

from rflow_chain.signers.base import Signer
from rflow_executor.effects.live import Effects
from rflow_journal.leases import Lease
from rflow_journal.notify import Topic
from rflow_project.models.project import Project
from rflow_runtime.leadership import Leadership
from rflow_runtime.service import Service
from rflow_values.errors import RflowError


class AccountLoop(ABC):
    def __init__(self, service: Service, effects: Effects, chain_id: int, sender: str, address: str) -> None:
        self._service = service
        self._effects = effects
        self._chain_id = chain_id
        self._sender = sender  # as its sends have it
        self._address = address
        self._leadership: Leadership | None = None
        self._has_work = True
        self._loop = service.loops.start(
            f"sends of {sender} on chain {chain_id}", self._tick, every=1, on=[Topic.SENDS]
        )

    def has_work(self, has_work: bool) -> None:
        """Tells the loop whether its account has an open send. Without one it idles."""
        if has_work and not self._has_work:
            self._loop.nudge()
        self._has_work = has_work

    @abstractmethod
    async def _lead(self, lease: Lease) -> bool:
        """Whether to take another turn at once, after taking one."""

    async def _tick(self) -> bool:
        if not self._has_work:
            return False
        if self._leadership is None:
            # An executor that lacks the key raises here, and so leaves the account to others.
            self._signer(self._service.revision.project)
            self._leadership = Leadership(
                self._service, f"sends:{self._chain_id}:{self._sender}", self._loop.nudge
            )
        lease = self._leadership.lease
        return lease is not None and await self._lead(lease)

    def _signer(self, project: Project) -> Signer | None:
        """The key that has this address or proposes for it, or None if that has been replaced.

        Raises if it may be a key that this process lacks.
        """
        keys = self._effects.keys
        lacking = None
        for name in project.keys:
            try:
                if (signer := keys.get(project, name)).address == self._address:
                    return signer
            except RflowError as error:
                lacking = error
        for safe in project.safes.values():
            if safe.proposer and safe.address == self._address:
                return keys.get(project, safe.proposer)
        if lacking:
            raise lacking
        return None
