"""Reading the ledger."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Date,
    Text,
    cast,
    exists,
    false,
    func,
    literal,
    or_,
    select,
    text,
    tuple_,
)
from sqlalchemy.orm import aliased

from rflow_journal.base import AnySelect, Connection, among, rows
from rflow_journal.statuses import LineKind, SendEffect
from rflow_journal.tables.address_sets import MemberTable
from rflow_journal.tables.ledger import LineTable
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.sends import SendTable
from rflow_values.records import fast_record

Grouping = Literal["token", "workflow", "counterparty", "day"]
Place = tuple[datetime, int]  # a line's time and seq


@dataclass(frozen=True)
class LineFilter:
    since: datetime | None = None
    before: datetime | None = None
    chain_id: int | None = None
    signer: str | None = None
    signers_accounts: Collection[str] = ()  # whose lines are that signer's too, whoever they were paid for
    signers_set: str | None = None  # likewise, for an `hd` signer
    tokens: Collection[tuple[int | None, str]] | None = None  # each with its chain, or None for any
    workflow: str | None = None
    counterparty: str | None = None
    timezone: str = "UTC"  # where its days begin


@fast_record
class Movement:
    account: str
    kind: LineKind
    token: str
    amount: int
    counterparty: str | None
    tx_hash: str
    block_number: int
    needs_proof: bool


@fast_record
class Line(Movement):
    time: datetime
    seq: int
    chain_id: int
    network: str
    signer: str
    run_id: UUID | None
    step_key: str | None
    approved_by: list[str] | None
    heard_as: str | None
    final: bool | None  # its send's
    workflow_name: str | None
    trigger_key: str | None
    given_key: str | None
    replayed_lineage: UUID | None  # if its run is a replay, whose own key says nothing


@dataclass(frozen=True, slots=True)
class Total:
    group: str | None
    chain_id: int
    network: str
    token: str
    kind: LineKind
    lines: int
    amount: int


_own = aliased(LineTable, name="own")
# A trigger may hear what one of our own transactions has booked already.
_IS_HEARD_AGAIN = LineTable.identity.is_not(None) & exists().where(
    (_own.tx_hash == LineTable.tx_hash)
    & (_own.account == LineTable.account)
    & (_own.token == LineTable.token),
    text("own.kind = 'receipt'"),
    _own.identity.is_(None),
    _own.block_hash == LineTable.block_hash,
)
_TOOK_EFFECT = func.coalesce(SendTable.effect == SendEffect.TOOK_EFFECT, SendTable.error.is_(None))
_COUNTS = (
    LineTable.send_id.is_(None) | (SendTable.block_hash == LineTable.block_hash),
    ~LineTable.needs_proof | _TOOK_EFFECT,
    ~_IS_HEARD_AGAIN,
)
_WORKFLOW = func.coalesce(RunTable.workflow_name, LineTable.heard_by)
_MOVEMENT = [LineTable.__table__.columns[name] for name in Movement.__annotations__]
_LINE = [
    *_MOVEMENT,
    *(LineTable.__table__.columns[name] for name in [*Line.__annotations__][:9]),
    SendTable.__table__.columns["final"],
    _WORKFLOW.label("workflow_name"),
    RunTable.__table__.columns["trigger_key"],
    RunTable.__table__.columns["given_key"],
    func.nullif(RunTable.lineage_id, RunTable.id).label("replayed_lineage"),
]


def _select(*columns: Any) -> AnySelect:
    query = select(*columns).select_from(LineTable).outerjoin(SendTable, SendTable.id == LineTable.send_id)
    return query.outerjoin(RunTable, RunTable.id == LineTable.run_id).where(*_COUNTS)


def _conditions(wanted: LineFilter) -> list[ColumnElement[bool]]:
    found = []
    if wanted.since:
        found.append(LineTable.time >= wanted.since)
    if wanted.before:
        found.append(LineTable.time < wanted.before)
    if wanted.chain_id:
        found.append(LineTable.chain_id == wanted.chain_id)
    if wanted.signer:
        is_its = (LineTable.signer == wanted.signer) | among(LineTable.account, wanted.signers_accounts)
        is_derived = exists().where(
            MemberTable.set_name == wanted.signers_set, MemberTable.address == func.lower(LineTable.account)
        )
        found.append(is_its | is_derived if wanted.signers_set else is_its)
    if wanted.tokens is not None:
        is_one = (
            (LineTable.token == token) & (LineTable.chain_id == (chain_id or LineTable.chain_id))
            for chain_id, token in wanted.tokens
        )
        found.append(or_(false(), *is_one))
    if wanted.workflow:
        found.append(_WORKFLOW.in_([wanted.workflow]))
    if wanted.counterparty:
        found.append(LineTable.counterparty == wanted.counterparty)
    return found


async def page(
    db: Connection, wanted: LineFilter, after: Place | None, limit: int, *, newest_first: bool = False
) -> list[Line]:
    place = (LineTable.time, LineTable.seq)
    query = _select(*_LINE).where(*_conditions(wanted)).limit(limit)
    if after:
        query = query.where(tuple_(*place) < after if newest_first else tuple_(*place) > after)
    return await rows(db, Line, query.order_by(*(each.desc() if newest_first else each for each in place)))


async def totals(db: Connection, wanted: LineFilter, by: Grouping) -> list[Total]:
    day = cast(cast(func.timezone(wanted.timezone, LineTable.time), Date), Text)
    group = {
        "token": LineTable.token,
        "workflow": _WORKFLOW,
        "counterparty": LineTable.counterparty,
        "day": day,
    }[by]
    alike = (group, LineTable.chain_id, LineTable.token, LineTable.kind)
    query = _select(
        group.label("group"),
        LineTable.chain_id,
        func.min(LineTable.network).label("network"),
        LineTable.token,
        LineTable.kind,
        func.count().label("lines"),
        func.sum(LineTable.amount).label("amount"),
    )
    return await rows(db, Total, query.where(*_conditions(wanted)).group_by(*alike).order_by(*alike))


async def has_signer(db: Connection, name: str) -> bool:
    return bool(await db.scalar(select(exists().where(LineTable.signer == name))))


def _in_blocks(chain_id: int, first: int, last: int) -> ColumnElement[bool]:
    return (LineTable.chain_id == chain_id) & LineTable.block_number.between(first, last)


async def movements(
    db: Connection, chain_id: int, first: int, last: int, *, of_sends: bool = False
) -> list[Movement]:
    query = _select(*_MOVEMENT).where(_in_blocks(chain_id, first, last))
    return await rows(db, Movement, query.where(LineTable.send_id.is_not(None)) if of_sends else query)


async def accounts_in(db: Connection, chain_id: int, first: int, last: int) -> dict[str, str]:
    """A signer's name for each account that has a line in these blocks."""
    query = select(LineTable.account, func.min(LineTable.signer)).where(_in_blocks(chain_id, first, last))
    return dict((await db.execute(query.group_by(LineTable.account))).all())


async def block_after(db: Connection, chain_id: int, first: int, last: int, lines: int) -> int:
    """The block by which there are so many lines from `first` on, or else `last`."""
    query = (
        select(LineTable.block_number)
        .where(_in_blocks(chain_id, first, last))
        .order_by(LineTable.block_number)
    )
    return await db.scalar(query.offset(literal(lines)).limit(1)) or last
