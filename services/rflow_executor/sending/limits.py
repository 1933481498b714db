"""Policy, budgets and cooldowns, as the transaction that takes the nonces applies them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.sends import policy
from rflow_engine.sends.policy import Directory
from rflow_executor.effects.token_decimals import decimals_of
from rflow_executor.sending.turn import BaseTurn, Turn
from rflow_journal import spending
from rflow_journal.base import Connection
from rflow_journal.documents import ErrorRecord
from rflow_journal.sends import Send, SendOfWorkflow, payer_of
from rflow_journal.spending import Group
from rflow_project.models.policy import Budget
from rflow_project.models.project import Project
from rflow_values.durations import duration_text
from rflow_values.errors import RflowError


@dataclass(frozen=True, slots=True)
class Refusal:
    error: ErrorRecord
    is_for_all: bool  # no other member of a pool would fare better


@dataclass(slots=True)
class _Tally:
    spent: int
    counted: int = 0  # how many of the turn's sends that covers


class Limits:
    """The limits on the sends of one turn.

    The caller holds the locks of the account and of the sends' workflows, so nobody else can spend meanwhile.
    """

    def __init__(self, db: Connection, turn: BaseTurn, queued: Sequence[Send], moment: datetime) -> None:
        self._db = db
        self._turn = turn
        self._queued = queued
        self._moment = moment
        # Not the send's own name for it: a compensation carries the one from when its step ran.
        self._network = turn.project.network_name(turn.chain_id) or ""
        self._directory: Directory | None = None
        self._tallies: dict[tuple[Budget, frozenset[str], Group | None], _Tally] = {}
        self._taken: list[SendOfWorkflow] = []
        self._cooling: set[tuple[str, str | None]] = set()  # the workflow and the key of each of those

    async def forbid(self, send: SendOfWorkflow) -> Refusal | None:
        """What ends the send whatever its simulation says, if a cooldown or a policy does."""
        if send.cooldown and await self._is_cooling(send, self._moment - send.cooldown):
            message = f"this step has sent within the last {duration_text(send.cooldown)}"
            return Refusal(error_record(ErrorKind.COOLDOWN, message), is_for_all=True)
        for signer in policy.signers_of(send):
            has_rules = self._turn.project.signers[signer].policy or "signs" in send.call
            if has_rules and (error := policy.refusal(send, signer, await self._names())):
                return Refusal(error, is_for_all=signer == send.signer)
        return None

    async def spend(self, send: SendOfWorkflow) -> Refusal | None:
        """The refusal by a budget that the send would break. If there is none, the send now counts against them."""
        for signer, budget in _budgets(self._turn.project, send):
            tokens = policy.budget_tokens(budget, await self._names())
            amount = policy.amount_counted(send, tokens)
            if amount and budget.network in (None, self._network):
                is_named = signer == send.signer
                payers = frozenset(send.pool["members"] if send.pool and is_named else [payer_of(send)])
                is_shared = is_named and (send.pool or send.key_set)
                group = Group(send.key_set or signer, bool(send.key_set)) if is_shared else None
                spent = await self._spent(budget, payers, group, tokens)
                decimals = 18 if tokens is None else self._turn.decimals.get(send.to)
                if why := policy.budget_denial(budget, spent, amount, decimals):
                    return Refusal(policy.denied(signer, why), is_for_all=is_named)
        if not send.is_carrier:
            self._taken.append(send)
            self._cooling.add((send.workflow_name, send.cooldown_key))
        return None

    async def _is_cooling(self, send: SendOfWorkflow, since: datetime) -> bool:
        if send.cooldown_key is None:
            return False
        own = (send.workflow_name, send.cooldown_key)
        return own in self._cooling or await spending.is_cooling(self._db, *own, since)

    async def _spent(
        self, budget: Budget, payers: frozenset[str], group: Group | None, tokens: set[str] | None
    ) -> int:
        """What counts against the budget so far, with the sends of this turn."""
        if (tally := self._tallies.get((budget, payers, group))) is None:
            await spending.lock_budgets(self._db)
            since = self._moment - budget.per
            tally = _Tally(await spending.spent(self._db, self._turn.chain_id, payers, group, tokens, since))
            self._tallies[budget, payers, group] = tally
        newer = self._taken[tally.counted :]
        tally.spent += sum(
            policy.amount_counted(other, tokens) for other in newer if payer_of(other) in payers
        )
        tally.counted = len(self._taken)
        return tally.spent

    async def _names(self) -> Directory:
        if self._directory is None:
            self._directory = await Directory.load(self._db, self._turn.project, self._network, self._queued)
        return self._directory


def _budgets(project: Project, send: Send) -> list[tuple[str, Budget]]:
    """Each budget that applies to the send, with its signer."""
    policies = {signer: project.signers[signer].policy for signer in policy.signers_of(send)}
    return [(signer, budget) for signer, rules in policies.items() if rules for budget in rules.budgets]


async def learn_decimals(turn: Turn, queued: Sequence[Send]) -> None:
    """Asks each token that a budget could deny for its decimals, once. The nonce's transaction cannot ask."""
    for send in queued:
        if send.amount and send.to not in turn.decimals and _budgets(turn.project, send):
            turn.decimals[send.to] = None
            with suppress(RflowError):
                turn.decimals[send.to] = await decimals_of(turn.node, send.to, turn.head.number)
