"""/auth: where a browser signs in and out. All that it must remember meanwhile is in its own cookies."""

import re
from dataclasses import astuple
from datetime import timedelta
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote
from uuid import uuid4

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from rflow_admin.problems import API_MARK, ApiError, Code
from rflow_admin.sign_in import cookies
from rflow_admin.sign_in.cookies import SIGN_IN, Jar
from rflow_journal import approvals, audit, sign_ins
from rflow_journal.base import Connection
from rflow_journal.sign_ins import NewSignIn
from rflow_journal.statuses import AuditKind
from rflow_project.models.config import Oidc
from rflow_values.errors import RflowError

if TYPE_CHECKING:
    from rflow_admin.service import Admin
    from rflow_admin.sign_in.provider import Person

router = APIRouter(prefix="/auth", include_in_schema=False)

_TIME_AT_PROVIDER = timedelta(minutes=15)
_TOKEN_LIFETIME = timedelta(hours=12)
_LONGEST_PAGE = 1000
_STATE = re.compile(r"[A-Za-z0-9]{1,100}")
_NO_STORE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}


def _parts(request: Request) -> tuple["Admin", Jar]:
    admin: Admin = request.app.state.admin
    return admin, Jar(request, admin.revision.project.config)


def _oidc(jar: Jar) -> Oidc:
    if jar.config.oidc is None:
        raise ApiError(Code.NOT_FOUND, "single sign-on is not set up. See config.oidc")
    return jar.config.oidc


def _back(jar: Jar, page: str, trouble: str | None = None) -> Response:
    """A redirect to a page of the console. The page goes in the fragment, so it can lead nowhere else."""
    query = f"?trouble={trouble}" if trouble else ""
    return RedirectResponse(f"{jar.console_url}{query}#/{page}", 303, _NO_STORE)


async def _begin(db: Connection, sign_in: NewSignIn, lifetime: timedelta) -> None:
    await sign_ins.add(db, sign_in, lifetime)
    await audit.record(db, AuditKind.READ, actor=sign_in.actor, action="sign-in", target=str(sign_in.id))


@router.get("/options")
async def options(request: Request) -> dict[str, bool]:
    return {"single_sign_on": _parts(request)[1].config.oidc is not None}


@router.post("/token")
async def sign_in_with_token(request: Request) -> Response:
    admin, jar = _parts(request)
    authorization = request.headers.get("authorization", "")
    actor = admin.tokens.authenticate(authorization)
    if actor.roles == {"starter"}:
        raise ApiError(
            Code.FORBIDDEN, f"the token {actor.name} can only start runs. The console needs a viewer's."
        )
    cookie = cookies.new_cookie()
    proof = admin.tokens.keyed_digest(authorization, cookie)
    lifetime = jar.config.oidc.lifetime if jar.config.oidc else _TOKEN_LIFETIME
    sign_in = NewSignIn(uuid4(), cookies.digest_of(cookie), actor.name, None, proof, [])
    await admin.database.transact(_begin, sign_in, lifetime)
    reply = Response("{}", headers=API_MARK | _NO_STORE, media_type="application/json")
    jar.put(reply, SIGN_IN, cookie, lifetime)
    return reply


@router.get("/start")
async def start(request: Request, page: str = "") -> Response:
    from rflow_admin.sign_in import provider  # authlib is slow to import, and most deployments never need it

    admin, jar = _parts(request)
    page = page if len(page) <= _LONGEST_PAGE else ""
    try:
        callback = f"{jar.console_url}auth/callback"
        url, pending = await provider.begin(
            _oidc(jar), admin.settings.variables, callback, quote(page, safe="")
        )
    except provider.SignInFailed as failure:
        return _back(jar, page, failure.trouble)
    reply = RedirectResponse(url, 303, _NO_STORE)
    jar.put(reply, pending.state, "|".join(astuple(pending)), _TIME_AT_PROVIDER)
    return reply


@router.get("/callback")
async def callback(request: Request, state: str = "", code: str = "", error: str = "") -> Response:
    from rflow_admin.sign_in import provider
    from rflow_admin.sign_in.provider import PendingSignIn, SignInFailed, Trouble

    admin, jar = _parts(request)
    oidc = _oidc(jar)
    kept = (jar.read(state) or "").split("|") if _STATE.fullmatch(state) else []
    if len(kept) != 4 or kept[0] != state or not all(kept[:3]):
        return _back(jar, "", Trouble.STATE)
    pending = PendingSignIn(*kept)
    cookie = cookies.new_cookie()
    try:
        if error:
            raise SignInFailed(Trouble.DENIED, error)
        own_url = f"{jar.console_url}auth/callback"
        person = await provider.finish(oidc, admin.settings.variables, own_url, code, pending)
        if not await admin.database.transact(_admit, oidc, person, cookie):
            raise SignInFailed(Trouble.NO_ROLE, f"config.oidc.roles has none of {person.badges}")
        reply = _back(jar, unquote(pending.page))
        jar.put(reply, SIGN_IN, cookie, oidc.lifetime)
    except SignInFailed as failure:
        reply = _back(jar, unquote(pending.page), failure.trouble)
    except RflowError:
        reply = _back(jar, unquote(pending.page), Trouble.UNAVAILABLE)
    jar.drop(reply, state)
    return reply


async def _admit(db: Connection, oidc: Oidc, person: "Person", cookie: str) -> bool:
    """Whether the person has a role, and so is signed in. Their other sign-ins and their votes follow this one."""
    await sign_ins.set_badges(db, oidc.issuer, person.subject, person.badges)
    # They keep their first name. Otherwise whoever can change their own address would have a vote under each.
    if name := await sign_ins.first_name_of(db, oidc.issuer, person.subject):
        await approvals.set_badges(db, name, person.badges)
    if not oidc.roles_of(person.badges):
        return False
    name = name or await _new_name(db, oidc, person)
    digest = cookies.digest_of(cookie)
    await _begin(
        db, NewSignIn(uuid4(), digest, name, oidc.issuer, person.subject, person.badges), oidc.lifetime
    )
    return True


async def _new_name(db: Connection, oidc: Oidc, person: "Person") -> str:
    """The name for a person's first sign-in. An unverified email address cannot take another account's."""
    is_verified = person.email in person.badges
    if is_verified or not await sign_ins.is_anothers(db, oidc.issuer, person.subject, person.email):
        return person.email
    return f"{person.email} (unverified, {cookies.digest_of(person.subject)[:8]})"


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    admin, jar = _parts(request)
    cookies.refuse_forgery(request)

    async def end(db: Connection) -> None:
        if sign_in := await sign_ins.by_cookie(db, cookies.digest_of(jar.read(SIGN_IN) or "")):
            await sign_ins.end(db, [sign_in.id])
            await audit.record(
                db, AuditKind.READ, actor=sign_in.actor, action="sign-out", target=str(sign_in.id)
            )

    await admin.database.transact(end)
    reply = Response("{}", headers=API_MARK | _NO_STORE, media_type="application/json")
    jar.drop(reply, SIGN_IN)
    return reply
