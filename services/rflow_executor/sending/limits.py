"""Policy, budgets and cooldowns, as the transaction that takes the nonces applies them."""

from collections.abc import Sequence
from datetime import datetime

from rflow_engine.runs.failures import ErrorKind
from rflow_engine.sends import policy
from rflow_engine.sends.policy import Directory
from rflow_executor.sending.turn import Turn, call_of
from rflow_journal import sends, spending
from rflow_journal.base import Connection
from rflow_journal.sends import Send
from rflow_project.models.signers import Budget, Policy
from rflow_values.durations import duration_text

Refusal = tuple[ErrorKind, str]


class Limits:
    """The caller holds the locks of the lane and of the sends' workflows, so nobody else can spend meanwhile."""

    def __init__(self, db: Connection, turn: Turn, queued: Sequence[Send], moment: datetime) -> None:
        self._db = db
        self._turn = turn
        self._queued = queued
        self._moment = moment
        # Not the send's own name for it: a compensation carries the one from when its step ran.
        self._network = turn.revision.project.network_name(turn.chain_id) or ""
        self._directory: Directory | None = None
        self._spent: dict[Budget, int] = {}
        self._taken: list[Send] = []

    async def forbid(self, send: Send) -> Refusal | None:
        """What ends a send whatever its simulation says."""
        if send.cooldown and send.cooldown_key:
            workflow = sends.workflow_of(send)
            is_twin = any(
                (sends.workflow_of(other), other.cooldown_key) == (workflow, send.cooldown_key)
                for other in self._taken
            )
            if is_twin or await spending.is_cooling(
                self._db, workflow, send.cooldown_key, self._moment - send.cooldown
            ):
                return (
                    ErrorKind.COOLDOWN,
                    f"this step has sent within the last {duration_text(send.cooldown)}",
                )
        if (rules := self._policy(send)) and (
            why := policy.denial(rules, await self._names(), call_of(send))
        ):
            return ErrorKind.POLICY_DENIED, f"the policy of {send.signer} denies this: {why}"
        return None

    async def spend(self, send: Send) -> Refusal | None:
        """Counts a send that is about to take a nonce."""
        rules = self._policy(send)
        for budget in rules.budgets if rules else ():
            tokens = None if budget.token == "native" else (await self._names()).places([budget.token])
            if budget.network in (None, self._network) and (amount := _amount(send, tokens)):
                if budget not in self._spent:
                    self._spent[budget] = await spending.spent(
                        self._db, send.chain_id, send.sender, tokens, self._moment - budget.per
                    )
                left = (
                    budget.amount - self._spent[budget] - sum(_amount(other, tokens) for other in self._taken)
                )
                if amount > left:
                    allowance = (
                        f"{max(left, 0)} of {budget.amount} {budget.token} per {duration_text(budget.per)}"
                    )
                    return (
                        ErrorKind.POLICY_DENIED,
                        (
                            f"the policy of {send.signer} denies this: it spends {amount}, "
                            f"and the budget has {allowance} left"
                        ),
                    )
        self._taken.append(send)
        return None

    def _policy(self, send: Send) -> Policy | None:
        return self._turn.revision.project.signers[send.signer].policy

    async def _names(self) -> Directory:
        if self._directory is None:
            self._directory = await Directory.load(
                self._db, self._turn.revision.project, self._network, map(call_of, self._queued)
            )
        return self._directory


def _amount(send: Send, tokens: set[str] | None) -> int:
    if tokens is None:
        return send.value
    return send.amount or 0 if send.to in tokens else 0
