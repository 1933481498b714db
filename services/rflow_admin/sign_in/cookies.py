"""The cookie of a sign-in, and who it stands for."""

import hashlib
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from fastapi import Request, Response
from yarl import URL

from rflow_admin.problems import ApiError, Code
from rflow_admin.tokens import Actor, Tokens
from rflow_journal.sign_ins import SignIn
from rflow_project.models.config import Config

# A page of another origin cannot add a header to its requests, since admin answers no CORS preflight.
CONSOLE_HEADER = "rflow-console"


@dataclass(frozen=True)
class Jar:
    """The console's cookies, at the address where people reach it."""

    request: Request
    config: Config

    @property
    def console_url(self) -> URL:
        with suppress(ValueError):  # a file without oidc may have any text there
            if self.config.console_url:
                return URL(self.config.console_url.rstrip("/") + "/")
        return URL(str(self.request.base_url))

    @property
    def _is_secure(self) -> bool:
        """Whether the browser uses https. Behind a proxy only `console_url` shows that, and a tunnel stays plain."""
        is_at_its_url = self.console_url.host == self.request.url.hostname
        return self.request.url.scheme == "https" or (is_at_its_url and self.console_url.scheme == "https")

    def _full_name(self, name: str) -> str:
        # The prefix keeps a sibling domain from planting one. Browsers do not keep ports' cookies apart.
        return f"__Host-rflow-{name}" if self._is_secure else f"rflow-{self.request.url.port or 80}-{name}"

    def read(self, name: str) -> str | None:
        return self.request.cookies.get(self._full_name(name))

    def put(self, reply: Response, name: str, value: str, lifetime: timedelta) -> None:
        seconds = int(lifetime.total_seconds())
        reply.set_cookie(
            self._full_name(name), value, seconds, secure=self._is_secure, httponly=True, samesite="lax"
        )

    def drop(self, reply: Response, name: str) -> None:
        self.put(reply, name, "", timedelta())


SIGN_IN = "sign-in"


def new_cookie() -> str:
    return secrets.token_urlsafe(32)


def digest_of(cookie: str) -> str:
    return hashlib.sha256(cookie.encode(errors="replace")).hexdigest()


def refuse_forgery(request: Request) -> None:
    if request.method != "GET" and CONSOLE_HEADER not in request.headers:
        raise ApiError(Code.FORBIDDEN, "with a sign-in's cookie, only the console may ask for a change")


def actor_of(sign_in: SignIn | None, cookie: str, config: Config, tokens: Tokens) -> Actor:
    """Who the sign-in stands for, with the roles that the file gives now. Raises if it no longer holds."""
    if sign_in is None:
        raise ApiError(Code.UNAUTHORIZED, "your sign-in has ended. Sign in again.")
    if sign_in.issuer is None:
        if actor := tokens.by_keyed_digest(sign_in.subject, cookie):
            return actor
        raise ApiError(Code.UNAUTHORIZED, "the token that you signed in with has been changed or removed.")
    oidc = config.oidc
    if not (oidc and oidc.issuer == sign_in.issuer and (roles := oidc.roles_of(sign_in.badges))):
        raise ApiError(Code.UNAUTHORIZED, f"{sign_in.actor} no longer has a role here.")
    return Actor(sign_in.actor, roles, badges=tuple(sign_in.badges))
