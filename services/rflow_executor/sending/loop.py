"""The send loop of one key or Safe on one chain."""

from rflow_executor.effects.live import Effects
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.sending.account_loop import AccountLoop
from rflow_executor.sending.account_turns import AccountTurns
from rflow_journal.leases import Lease
from rflow_runtime.service import Service

_WHEN_QUIET = 1.0  # seconds, however short the network's poll is


class SendLoop(AccountLoop):
    def __init__(
        self, service: Service, effects: Effects, metrics: ExecutorMetrics, chain_id: int, address: str
    ) -> None:
        super().__init__(service, effects, chain_id, address, address)
        self._turns = AccountTurns(service, effects, metrics, chain_id, address, self._signer)

    async def _lead(self, lease: Lease) -> bool:
        try:
            return await self._turns.take(lease)
        finally:
            self._loop.every = max(self._turns.next_in, _WHEN_QUIET if self._turns.is_quiet else 0)
