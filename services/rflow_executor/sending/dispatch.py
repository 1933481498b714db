"""Keeps a send loop running for each chain and address that has an open send."""

from rflow_executor.effects.live import Effects
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.sending.account_loop import AccountLoop
from rflow_executor.sending.loop import SendLoop
from rflow_executor.sending.signatures import SignatureLoop
from rflow_executor.sending.sweeping.loop import DerivedLoop
from rflow_journal import open_sends, sends
from rflow_journal.notify import Topic
from rflow_runtime.service import Service


class Dispatcher:
    def __init__(self, service: Service, effects: Effects, metrics: ExecutorMetrics) -> None:
        self._service = service
        self._effects = effects
        self._metrics = metrics
        self._loops: dict[tuple[int, str], AccountLoop] = {}
        service.loops.poll("send dispatch", self._dispatch, every=2, on=[Topic.SENDS])

    async def _dispatch(self) -> None:
        """Starts a loop for each account that has none, and tells each loop whether it has work."""
        open_accounts = await self._service.database.read(open_sends.accounts_with_any)
        for account in open_accounts:
            if account not in self._loops:
                self._loops[account] = self._new_loop(*account)
        for account, loop in self._loops.items():
            loop.has_work(account in open_accounts)

    def _new_loop(self, chain_id: int, sender: str) -> AccountLoop:
        if sender.startswith(sends.DERIVED):
            return DerivedLoop(self._service, self._effects, self._metrics, chain_id, sender)
        if (address := sender.removeprefix(sends.SIGNING_QUEUE)) != sender:
            return SignatureLoop(self._service, self._effects, chain_id, sender, address)
        return SendLoop(self._service, self._effects, self._metrics, chain_id, sender)
