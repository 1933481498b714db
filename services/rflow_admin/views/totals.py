"""What calls move, for each token."""

from pydantic import BaseModel

from rflow_admin.views.common import Amount
from rflow_engine.sends.calls import describe_total
from rflow_journal.documents import TokenTotal


class Total(BaseModel):
    network: str
    token: str
    """An address, or native."""
    contract: str | None
    amount: Amount
    decimals: int | None
    is_allowance: bool = False
    text: str
    """In whole tokens, where the token gives its decimals."""


def total_views(totals: list[TokenTotal] | None) -> list[Total]:
    return [Total(**total, text=describe_total(total)) for total in totals or ()]
