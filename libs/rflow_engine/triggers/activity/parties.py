"""Whether a trigger's `from` and `to` cover an address, and whose it is."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from rflow_chain.hexes import checksummed
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.sets import members
from rflow_journal.address_sets import Member
from rflow_journal.base import Connection
from rflow_journal.documents import ErrorRecord
from rflow_project.expressions.set_questions import Question
from rflow_project.models.activity import ActivityTrigger
from rflow_project.models.address_sets import sets_among

Ends = tuple[str, str]  # from and to, in lower case


@dataclass(frozen=True, slots=True)
class Match:
    member: Member | None  # that `address_key` is of: the recipient, or else the sender

    @property
    def key(self) -> str | None:
        return self.member.key if self.member else None

    @property
    def hold(self) -> ErrorRecord | None:
        """Why a person must look at it first, if that is so."""
        if self.member is None or not members.is_held(self.member):
            return None
        address = checksummed(self.member.address)
        why = (
            f"{address} was skipped after a restore, so nobody knows whose it is. "
            f"Say so with `rflowctl addresses add {self.member.set_name} {address} --key KEY`, and retry"
        )
        return error_record(ErrorKind.UNKNOWN_CUSTOMER, why)


class _Side:
    def __init__(self, parties: Sequence[str] | None) -> None:
        self.sets = sets_among(parties)
        self._is_any = parties is None
        self._listed = {party.lower() for party in parties or () if party not in self.sets}

    def match(self, address: str, found: Mapping[Question, Member]) -> Match | None:
        for name in self.sets:
            if (member := found.get(Question(name, address))) and not member.is_removed:
                return Match(member)
        return Match(None) if self._is_any or address in self._listed else None


async def matches(db: Connection, trigger: ActivityTrigger, ends: Collection[Ends]) -> dict[Ends, Match]:
    """Those of these pairs that the trigger watches.

    Sets are read after the blocks, and never kept. So an address that was handed out before a block is known for it.
    """
    sender = _Side(trigger.from_)
    recipient = _Side(trigger.to)
    found = await members.find(
        db,
        {*_questions(sender, (each[0] for each in ends)), *_questions(recipient, (each[1] for each in ends))},
    )
    return {
        pair: to if to.key or to.hold or not source.member else source
        for pair in ends
        if (to := recipient.match(pair[1], found)) and (source := sender.match(pair[0], found))
    }


def _questions(side: _Side, addresses: Iterable[str]) -> Iterable[Question]:
    return (Question(name, address) for address in addresses for name in side.sets)
