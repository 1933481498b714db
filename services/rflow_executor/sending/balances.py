"""Publishes each signer's address and balances, and reports the secrets that this executor lacks."""

import asyncio
from contextlib import suppress

from rflow_executor.effects.live import Effects
from rflow_journal import accounts
from rflow_project.models.project import Project
from rflow_runtime.service import Service
from rflow_values.errors import RflowError

_LONGEST_BETWEEN_LOOKS = 30
_RETRY_KEYS_EVERY = 10
_CHECKS_BETWEEN_LOOKS = 4  # providers charge by the call


class BalancePublisher:
    def __init__(self, service: Service, effects: Effects) -> None:
        self._service = service
        self._effects = effects
        self._loop = service.loops.start("balances", self._publish, every=_RETRY_KEYS_EVERY)

    def follow(self, project: Project) -> None:
        """Reports the secrets that this executor lacks for the project.

        Resolving every secret now also has each one redacted from the first run on.
        """
        missing = []
        for name in project.secrets:
            try:
                self._effects.secret(project, name)
            except RflowError as error:
                missing.append(error)
        for name, signer in project.signers.items():
            if signer.private_key:
                with suppress(RflowError):  # reported just below
                    self._effects.keys.get(project, name)
        self._service.loops.report_all("secrets", missing)
        self._loop.nudge()

    async def _publish(self) -> None:
        project = self._service.revision.project
        addresses = set()
        lacking = []
        for name in project.signers:
            try:
                addresses.add(address := (await self._effects.keys.load(project, name)).address)
            except RflowError as error:
                lacking.append(error)
            else:
                await self._service.database.transact(accounts.publish_address, name, address)
        self._service.loops.report_all("keys", lacking)
        longest = _RETRY_KEYS_EVERY if lacking else _LONGEST_BETWEEN_LOOKS
        self._loop.every = min(longest, _CHECKS_BETWEEN_LOOKS * project.check_interval.total_seconds())
        publishing = [self._publish_balances(project, network, addresses) for network in project.networks]
        for outcome in await asyncio.gather(*publishing, return_exceptions=True):
            if outcome:
                raise outcome

    async def _publish_balances(self, project: Project, network: str, addresses: set[str]) -> None:
        node = self._effects.nodes.get(project, network)
        for address in addresses:
            balance = await node.balance(address, "latest")
            await self._service.database.transact(
                accounts.publish_balance, node.rpc.chain_id, address, balance
            )
