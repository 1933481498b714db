"""How a send stands, in one word for people."""

from enum import StrEnum

from rflow_journal import sends
from rflow_journal.sends import Send
from rflow_journal.statuses import SendEffect, SendStatus


class SendState(StrEnum):
    NOT_SENT = "not_sent"  # its call is known only from an approval
    WAITING = "waiting"
    IN_FLIGHT = "in_flight"
    MADE = "made"
    FAILING = "failing"  # it was mined without effect, in a block that is not final
    FAILED = "failed"
    UNKNOWN = "unknown"


def state_of(send: Send) -> SendState:
    if send.status in (SendStatus.QUEUED, SendStatus.PENDING):
        return SendState.WAITING if send.status == SendStatus.QUEUED else SendState.IN_FLIGHT
    if sends.may_have_paid(send):
        return SendState.UNKNOWN if sends.effect_of(send) == SendEffect.UNKNOWN else SendState.MADE
    return SendState.FAILED if send.final else SendState.FAILING
