"""Budgets, and what is left of each."""

from collections.abc import Collection

from pydantic import BaseModel

from rflow_admin.views.names import Names
from rflow_admin.views.payments import Sum, sum_of
from rflow_engine.sends.budgets import spending_of
from rflow_engine.sends.meanings import CallKind
from rflow_journal.base import Connection
from rflow_journal.ledger import NATIVE
from rflow_values.durations import duration_text


class BudgetView(BaseModel):
    signer: str
    per: str
    tokens: list[str]
    """The addresses of those that it counts, or native."""
    whole: Sum
    spent: Sum
    """In the window that ends now, with what is in flight."""
    left: Sum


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
