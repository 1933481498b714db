"""Sign-ins to the console. Only a digest of each cookie is stored, so a copy of the journal signs nobody in."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import func, insert, select, update

from rflow_journal import listings
from rflow_journal.base import Connection, among, row, rows, select_record
from rflow_journal.listings import Page, Window
from rflow_journal.tables.sign_ins import SignInTable

_NOW = func.clock_timestamp()
_IS_LIVE = SignInTable.expires_at > _NOW


@dataclass(frozen=True, slots=True)
class NewSignIn:
    id: UUID
    cookie_digest: str
    actor: str
    issuer: str | None  # None if it was made with an API token
    subject: str  # the provider's id of the account, or else a digest of the token keyed by the cookie
    badges: list[str]  # what a person's roles follow from


@dataclass(frozen=True, slots=True)
class SignIn(NewSignIn):
    seq: int
    created_at: datetime
    expires_at: datetime


async def add(db: Connection, sign_in: NewSignIn, lifetime: timedelta) -> None:
    await db.execute(insert(SignInTable).values(**asdict(sign_in), expires_at=_NOW + lifetime))


async def by_cookie(db: Connection, digest: str) -> SignIn | None:
    """The sign-in, unless it has expired or been ended."""
    query = select_record(SignIn, SignInTable).where(SignInTable.cookie_digest == digest, _IS_LIVE)
    return await row(db, SignIn, query)


async def first_name_of(db: Connection, issuer: str, subject: str) -> str | None:
    query = select(SignInTable.actor).filter_by(issuer=issuer, subject=subject)
    return await db.scalar(query.order_by(SignInTable.seq).limit(1))


async def is_anothers(db: Connection, issuer: str, subject: str, name: str) -> bool:
    """Whether another account of this provider goes by the name."""
    others = select(SignInTable.id).filter_by(issuer=issuer, actor=name).where(SignInTable.subject != subject)
    return bool(await db.scalar(select(others.exists())))


async def set_badges(db: Connection, issuer: str, subject: str, badges: list[str]) -> None:
    """Gives all of an account's live sign-ins what its provider says of it now."""
    statement = update(SignInTable).filter_by(issuer=issuer, subject=subject).where(_IS_LIVE)
    await db.execute(statement.values(badges=badges))


async def live_of(db: Connection, name: str) -> list[SignIn]:
    """By the name in the audit log, or by a verified email address that has taken its place."""
    live = await rows(
        db, SignIn, select_record(SignIn, SignInTable).where(_IS_LIVE).order_by(SignInTable.seq)
    )
    return [each for each in live if each.actor in (name, name.lower()) or name.lower() in each.badges]


async def page(db: Connection, window: Window) -> Page[SignIn]:
    query = select_record(SignIn, SignInTable).where(_IS_LIVE)
    return await listings.page(db, SignIn, query, SignInTable.seq, SignInTable.actor, window)


async def end(db: Connection, ids: Collection[UUID] | None) -> None:
    """Ends these sign-ins, or with None all. The rows stay, since they keep each account to one name."""
    statement = update(SignInTable).where(_IS_LIVE).values(expires_at=_NOW)
    await db.execute(statement if ids is None else statement.where(among(SignInTable.id, ids)))
