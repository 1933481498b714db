"""Who a bearer token stands for."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass

from rflow_admin.problems import ApiError, Code
from rflow_project.models.config import Role
from rflow_project.models.project import Project
from rflow_runtime import secrets
from rflow_runtime.secrets import MissingVariable


@dataclass(frozen=True)
class Actor:
    name: str
    roles: frozenset[Role]
    workflows: frozenset[str] | None = None  # the only ones that it may touch
    badges: tuple[str, ...] | None = None  # of a person: what their roles follow from

    def require(self, role: Role) -> None:
        """Raises unless the actor has the role. An operator can do all that a starter can."""
        if role not in self.roles and not (role == "starter" and "operator" in self.roles):
            needed = "operator or starter" if role == "starter" else role
            who = f"the token {self.name}" if self.badges is None else self.name
            raise ApiError(Code.FORBIDDEN, f"this needs the role {needed}, which {who} lacks")


_ADMIN = Actor("admin", frozenset(("viewer", "operator", "approver")))


class Tokens:
    def __init__(self, project: Project | None, variables: Mapping[str, str]) -> None:
        self._actors: list[tuple[bytes, Actor]] = []
        self.missing: list[MissingVariable] = []
        for name, token in project.config.tokens.items() if project else ():
            try:
                actor = Actor(
                    name, frozenset(token.roles), frozenset(token.workflows) if token.workflows else None
                )
                self._add(secrets.resolve(token.token, f"config.tokens.{name}", variables), actor)
            except MissingVariable as error:
                self.missing.append(error)
        # Last, so that a declared token keeps its own name and roles if it is also exported as this.
        if variables.get("RFLOW_TOKEN", "").strip():
            self._add(secrets.resolve("${RFLOW_TOKEN}", "admin", variables), _ADMIN)

    def _add(self, value: str, actor: Actor) -> None:
        self._actors.append((value.encode("utf-8", "surrogateescape"), actor))

    def authenticate(self, authorization: str) -> Actor:
        scheme, _, offered = authorization.partition(" ")
        for value, actor in self._actors:
            if scheme.lower() == "bearer" and hmac.compare_digest(value, offered.strip().encode("latin-1")):
                return actor
        detail = "send a valid token as `Authorization: Bearer TOKEN`. rflowctl reads it from RFLOW_TOKEN."
        raise ApiError(Code.UNAUTHORIZED, detail, headers={"WWW-Authenticate": "Bearer"})

    def keyed_digest(self, authorization: str, key: str) -> str:
        """What stands for a token in a sign-in. Without the key, which is its cookie, it tells nothing."""
        self.authenticate(authorization)
        return _keyed(authorization.partition(" ")[2].strip().encode("latin-1"), key)

    def by_keyed_digest(self, digest: str, key: str) -> Actor | None:
        """The actor of the token with this keyed digest, or None once that has been changed or removed."""
        return next((actor for value, actor in self._actors if _keyed(value, key) == digest), None)


def _keyed(token: bytes, key: str) -> str:
    return hmac.new(key.encode(), token, "sha256").hexdigest()
