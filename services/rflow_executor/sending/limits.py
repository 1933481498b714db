"""Policy, budgets and cooldowns, as the transaction that takes the nonces applies them."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.sends import policy
from rflow_engine.sends.policy import Directory
from rflow_engine.sends.proof import call_of
from rflow_executor.effects.token_decimals import decimals_of
from rflow_executor.sending.turn import Turn
from rflow_journal import spending
from rflow_journal.base import Connection
from rflow_journal.documents import ErrorRecord
from rflow_journal.sends import Send, SendOfWorkflow
from rflow_project.models.signers import Budget, Policy
from rflow_values.durations import duration_text
from rflow_values.errors import RflowError


class Limits:
    """The limits on one batch of sends.

    The caller holds the locks of the account and of the sends' workflows, so nobody else can spend meanwhile.
    """

    def __init__(self, db: Connection, turn: Turn, queued: Sequence[Send], moment: datetime) -> None:
        self._db = db
        self._turn = turn
        self._queued = queued
        self._moment = moment
        # Not the send's own name for it: a compensation carries the one from when its step ran.
        self._network = turn.revision.project.network_name(turn.chain_id) or ""
        self._directory: Directory | None = None
        self._spent_before: dict[Budget, int] = {}
        self._taken: list[SendOfWorkflow] = []

    async def forbid(self, send: SendOfWorkflow) -> ErrorRecord | None:
        """The error that ends the send whatever its simulation says, if a cooldown or the policy has one."""
        if send.cooldown and await self._is_cooling(send, self._moment - send.cooldown):
            message = f"this step has sent within the last {duration_text(send.cooldown)}"
            return error_record(ErrorKind.COOLDOWN, message)
        rules = self._policy(send)
        why = rules and policy.denial(rules, await self._names(), call_of(send))
        return policy.denied(send.signer, why) if why else None

    async def spend(self, send: SendOfWorkflow) -> ErrorRecord | None:
        """The error of a budget that the send would break. If there is none, the send now counts against them."""
        rules = self._policy(send)
        for budget in rules.budgets if rules else ():
            tokens = policy.budget_tokens(budget, await self._names())
            amount = policy.amount_counted(send, tokens)
            if amount and budget.network in (None, self._network):
                spent = await self._spent(budget, tokens)
                decimals = 18 if tokens is None else self._turn.decimals.get(send.to)
                if why := policy.budget_denial(budget, spent, amount, decimals):
                    return policy.denied(send.signer, why)
        self._taken.append(send)
        return None

    async def _is_cooling(self, send: SendOfWorkflow, since: datetime) -> bool:
        if send.cooldown_key is None:
            return False
        own = (send.workflow_name, send.cooldown_key)
        if any((other.workflow_name, other.cooldown_key) == own for other in self._taken):
            return True
        return await spending.is_cooling(self._db, *own, since)

    async def _spent(self, budget: Budget, tokens: set[str] | None) -> int:
        """What counts against the budget so far, with the sends of this batch."""
        if budget not in self._spent_before:
            self._spent_before[budget] = await spending.spent(
                self._db, self._turn.chain_id, self._turn.address, tokens, self._moment - budget.per
            )
        return self._spent_before[budget] + sum(policy.amount_counted(other, tokens) for other in self._taken)

    def _policy(self, send: Send) -> Policy | None:
        return self._turn.revision.project.signers[send.signer].policy

    async def _names(self) -> Directory:
        if self._directory is None:
            self._directory = await Directory.load(
                self._db, self._turn.revision.project, self._network, map(call_of, self._queued)
            )
        return self._directory


async def learn_decimals(turn: Turn, queued: Sequence[Send]) -> None:
    """Asks each token that a budget could deny for its decimals, once. The nonce's transaction cannot ask."""
    signers = turn.revision.project.signers
    for send in queued:
        rules = signers[send.signer].policy
        if send.amount and rules and rules.budgets and send.to not in turn.decimals:
            turn.decimals[send.to] = None
            with suppress(RflowError):
                turn.decimals[send.to] = await decimals_of(turn.node, send.to, turn.head.number)
