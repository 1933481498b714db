"""Budgets, and what is left of each."""

import math
from collections.abc import Collection

from pydantic import BaseModel

from rflow_admin.views.names import Names
from rflow_admin.views.payments import Sum, sum_of
from rflow_engine.sends.budgets import spending_of
from rflow_engine.sends.meanings import CallKind
from rflow_journal.base import Connection
from rflow_journal.ledger import NATIVE
from rflow_values.durations import duration_text

WantedAmounts = dict[tuple[str, int, str | None], list[int]]  # by signer, chain and token


class BudgetView(BaseModel):
    signer: str
    per: str
    tokens: list[str]
    """The addresses of those that it counts, or native."""
    whole: Sum
    spent: Sum
    """In the window that ends now, with what is in flight."""
    left: Sum


class BudgetCheck(BudgetView):
    is_exceeded: bool
    """By the calls that have not been sent."""


async def list_budgets(db: Connection, names: Names, signers: Collection[str]) -> list[BudgetView]:
    views = []
    for each in await spending_of(db, names.project, signers):
        tokens = sorted(each.tokens or [NATIVE])
        chain_id = names.project.networks[each.network].chain_id
        amounts = (each.budget.amount, each.spent, max(each.budget.amount - each.spent, 0))
        whole, spent, left = (
            sum_of(names, CallKind.PAYMENT, chain_id, tokens[0], amount) for amount in amounts
        )
        per = duration_text(each.budget.per)
        views.append(
            BudgetView(signer=each.signer, per=per, tokens=tokens, whole=whole, spent=spent, left=left)
        )
    return views


async def check_budgets(db: Connection, names: Names, wanted: WantedAmounts) -> list[BudgetCheck]:
    """Each budget that these amounts would draw on, with whether too little of it is left."""
    project = names.project
    checks = []
    for signer in sorted({signer for signer, _, _ in wanted} & project.signers.keys()):
        members = project.signers[signer].pool or []
        budgets = await list_budgets(db, names, [signer, *members])
        for budget in budgets:
            chain_id = project.networks[budget.whole.network].chain_id
            amounts = [each for token in budget.tokens for each in wanted.get((signer, chain_id, token), ())]
            if not amounts:
                continue
            if budget.signer == signer:
                left: list[float] = [budget.left.raw_amount or 0]
            else:  # a member that is short passes a payment on, so it takes all of them to refuse one
                left = [_left_to(name, budget, budgets) for name in members]
            is_exceeded = sum(amounts) > sum(left) or max(amounts) > max(left)
            checks.append(BudgetCheck(**dict(budget), is_exceeded=is_exceeded))
    return checks


def _left_to(member: str, like: BudgetView, budgets: list[BudgetView]) -> float:
    """The least that the member's budgets leave of the same tokens."""
    own = (each for each in budgets if each.signer == member and each.whole.network == like.whole.network)
    return min((each.left.raw_amount or 0 for each in own if each.tokens == like.tokens), default=math.inf)
