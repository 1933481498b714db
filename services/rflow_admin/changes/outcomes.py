"""An operator's word on whether sends paid, where the chain cannot tell. It comes with a retry or a rollback."""

from collections.abc import Sequence

from pydantic import Field

from rflow_admin.changes.base import ChangeRequest, Context, Words, wrong_state
from rflow_engine.lineages.account import LineageAccount
from rflow_engine.workflows import upgrading
from rflow_journal import send_transitions, sends
from rflow_journal.statuses import SendEffect


class OutcomesRequest(ChangeRequest):
    paid: list[Words] = Field(default_factory=list)
    """The keys of steps whose outcome is unknown, and which did pay."""
    unpaid: list[Words] = Field(default_factory=list)
    """The keys of those which did not, and may be sent again."""


def with_word(
    cx: Context, account: LineageAccount, paid: Sequence[str], unpaid: Sequence[str]
) -> LineageAccount:
    """The account as it is once the word is taken. Raises unless that is only about sends whose outcome is unknown."""
    unknown = [entry.key for entry in account.unknown_sends]
    for key in (*paid, *unpaid):
        if key not in unknown:
            choices = f"Those are: {', '.join(unknown[:20])}." if unknown else "This run has none."
            raise wrong_state(f"step {key} is no send whose outcome is unknown. {choices}")
        if key in paid and key in unpaid:
            raise wrong_state(f"step {key} cannot be both paid and unpaid")
    return account.with_word(dict.fromkeys(paid, True) | dict.fromkeys(unpaid, False), cx.actor.name)


def describe_word(paid: Sequence[str], unpaid: Sequence[str]) -> list[str]:
    """The plan's warnings about the word."""
    notes = {
        "on your word these have PAID": paid,
        "on your word these did NOT pay, and can be sent again": unpaid,
    }
    return [f"{note}: {', '.join(keys[:20])}" for note, keys in notes.items() if keys]


def refuse_during_upgrade(cx: Context, account: LineageAccount) -> None:
    """Raises if an older executor could take a send that had no effect for a payment."""
    if cx.older_services and any(
        sends.effect_of(send) == SendEffect.NO_EFFECT for send in account.history.sends
    ):
        raise wrong_state(upgrading.refusal(cx.older_services, "a send that was mined and had no effect"))


async def store_word(cx: Context, account: LineageAccount, keys: Sequence[str]) -> None:
    await send_transitions.record_word(cx.db, [send for key in keys if (send := account.entry(key).send)])
