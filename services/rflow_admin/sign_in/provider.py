"""The code flow with PKCE. authlib makes the exchange, and checks the ID token."""

import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth, StarletteOAuth2App
from joserfc.errors import JoseError
from yarl import URL

from rflow_project.models.config import GROUP, Oidc
from rflow_runtime import secrets
from rflow_runtime.http import proxy_chooser
from rflow_runtime.logs import log
from rflow_values.errors import RflowError

_DEADLINE = 10
_LONGEST_EMAIL = 254


class Trouble(StrEnum):
    """Why a sign-in failed. The console has the words, so that no link can put its own there."""

    STATE = "state"
    DENIED = "denied"
    UNREACHABLE = "unreachable"
    INVALID = "invalid"
    NO_EMAIL = "no_email"
    NO_ROLE = "no_role"
    UNAVAILABLE = "unavailable"


class SignInFailed(Exception):
    def __init__(self, trouble: Trouble, why: str) -> None:
        self.trouble = trouble
        log.warning("a sign-in failed", trouble=trouble, why=secrets.redact_text(why)[:500])


@dataclass(frozen=True)
class PendingSignIn:
    """What the browser keeps while it is at the provider."""

    state: str
    nonce: str
    code_verifier: str
    page: str


@dataclass(frozen=True)
class Person:
    subject: str
    email: str
    badges: list[str]


@asynccontextmanager
async def _client(oidc: Oidc, variables: Mapping[str, str]) -> AsyncIterator[StarletteOAuth2App]:
    """A client of the provider. It is made anew for each sign-in, so that it has the provider's current keys."""
    try:
        proxy_of = proxy_chooser(variables)
        proxy = proxy_of and proxy_of(URL(oidc.issuer))
        client = OAuth().register(
            "provider",
            client_id=oidc.client_id,
            client_secret=secrets.resolve(oidc.client_secret, "config.oidc.client_secret", variables),
            server_metadata_url=f"{oidc.issuer}/.well-known/openid-configuration",
            client_kwargs={
                "code_challenge_method": "S256",
                "timeout": _DEADLINE,
                "proxy": proxy and str(proxy),
                "trust_env": False,
                "verify": ssl.create_default_context(),
            },
        )
        assert isinstance(client, StarletteOAuth2App)
        named = (await client.load_server_metadata()).get("issuer")
        if str(named).rstrip("/") != oidc.issuer:
            raise SignInFailed(Trouble.INVALID, f"the provider calls itself {named}, not {oidc.issuer}")
        yield client
    except httpx2.HTTPError as error:
        raise SignInFailed(Trouble.UNREACHABLE, f"{type(error).__name__}: {error}") from None
    except RflowError as error:
        raise SignInFailed(Trouble.UNAVAILABLE, str(error)) from None
    except (AuthlibBaseError, JoseError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise SignInFailed(Trouble.INVALID, f"{type(error).__name__}: {error}") from None


async def begin(
    oidc: Oidc, variables: Mapping[str, str], callback: str, page: str
) -> tuple[str, PendingSignIn]:
    """The provider's URL to send the browser to, and what the browser must keep meanwhile."""
    async with _client(oidc, variables) as client:
        groups = {"groups"} & set(client.server_metadata.get("scopes_supported") or ())
        scope = " ".join(dict.fromkeys(["openid", "email", "profile", *groups, *oidc.scopes]))
        asking = await client.create_authorization_url(callback, scope=scope)
    return asking["url"], PendingSignIn(asking["state"], asking["nonce"], asking["code_verifier"], page)


async def finish(
    oidc: Oidc, variables: Mapping[str, str], callback: str, code: str, pending: PendingSignIn
) -> Person:
    async with _client(oidc, variables) as client:
        token = await client.fetch_access_token(callback, code=code, code_verifier=pending.code_verifier)
        if (signed := await client.parse_id_token(token, pending.nonce)) is None:
            raise SignInFailed(Trouble.INVALID, "the provider gave no ID token")
        claims = dict(signed)
        # Many providers keep these out of the ID token.
        if (
            not {"email", "email_verified", oidc.groups_claim} <= claims.keys()
            and "userinfo_endpoint" in client.server_metadata
        ):
            claims = {**await client.userinfo(token={**token, "userinfo": signed}), **claims}
    return person_in(claims, oidc.groups_claim)


def person_in(claims: Mapping[str, Any], groups_claim: str) -> Person:
    """The person whom the claims describe. An unverified email address names them, and gives no role."""
    email = claims.get("email")
    verified = str(claims.get("email_verified")).lower()  # some providers write it as text
    # Only in ASCII is there one way to write a name, and no token's name has an @.
    is_plain = (
        isinstance(email, str) and email.isascii() and email.isprintable() and len(email) <= _LONGEST_EMAIL
    )
    if not (isinstance(email, str) and is_plain and "@" in email):
        raise SignInFailed(Trouble.NO_EMAIL, f"the account {claims['sub']} has no email address")
    groups = claims.get(groups_claim) or []
    badges = [f"{GROUP}{group}" for group in (groups if isinstance(groups, list) else [groups])]
    email = email.lower()
    if verified == "true" and not email.startswith(GROUP):
        badges.append(email)
    return Person(str(claims["sub"]), email, badges)
