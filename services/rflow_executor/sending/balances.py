"""Publishes each signer's address, balances and problems, and reports the secrets that this executor lacks."""

import asyncio
from contextlib import suppress

from rflow_executor.effects.live import Effects
from rflow_executor.sending import setup_checks
from rflow_executor.sending.sweeping import key_trees
from rflow_journal import accounts, signer_problems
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
        self._problems: dict[str, dict[str, list[str]]] = {}  # as they were last published, by network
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
        revision = self._service.revision
        project = revision.project
        addresses = {safe.address for safe in project.safes.values()}
        lacking = []
        for name in project.keys:
            try:
                addresses.add(address := (await self._effects.keys.load(project, name)).address)
            except RflowError as error:
                lacking.append(error)
            else:
                await self._service.database.transact(accounts.publish_address, name, address)
        lacking += await key_trees.publish(self._service.database, revision, self._effects)
        self._service.loops.report_all("keys", lacking)
        longest = _RETRY_KEYS_EVERY if lacking else _LONGEST_BETWEEN_LOOKS
        self._loop.every = min(longest, _CHECKS_BETWEEN_LOOKS * project.check_interval.total_seconds())
        publishing = [
            self._publish_on(project, network, addresses, has_keys=not lacking)
            for network in project.networks
        ]
        for outcome in await asyncio.gather(*publishing, return_exceptions=True):
            if outcome:
                raise outcome

    async def _publish_on(
        self, project: Project, network: str, addresses: set[str], *, has_keys: bool
    ) -> None:
        node = self._effects.nodes.get(project, network)
        for address in addresses:
            balance = await node.balance(address, "latest")
            await self._service.database.transact(
                accounts.publish_balance, node.rpc.chain_id, address, balance
            )
        if has_keys:
            problems = await setup_checks.problems_on(self._effects, project, network)
            if problems != self._problems.get(network):
                await self._service.database.transact(signer_problems.publish, node.rpc.chain_id, problems)
                self._problems[network] = problems
