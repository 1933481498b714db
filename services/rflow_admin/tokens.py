"""Who a bearer token stands for."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

from rflow_admin.problems import ApiError, Code
from rflow_project.models.config import Role
from rflow_project.models.project import Project
from rflow_runtime import secrets
from rflow_runtime.secrets import MissingVariable


@dataclass(frozen=True)
class Actor:
    name: str
    roles: frozenset[Role]

    def require(self, role: Role) -> None:
        if role not in self.roles:
            raise ApiError(Code.FORBIDDEN, f"this needs the role {role}, which the token {self.name} lacks")


class Tokens:
    def __init__(self, project: Project | None, variables: Mapping[str, str]) -> None:
        self._actors: list[tuple[bytes, Actor]] = []
        self.missing: list[MissingVariable] = []
        for name, token in project.config.tokens.items() if project else ():
            try:
                self._add(secrets.resolve(token.token, f"config.tokens.{name}", variables), name, token.roles)
            except MissingVariable as error:
                self.missing.append(error)
        # Last, so that a declared token keeps its own name and roles if it is also exported as this.
        if variables.get("RFLOW_TOKEN", "").strip():
            self._add(secrets.resolve("${RFLOW_TOKEN}", "admin", variables), "admin", list(get_args(Role)))

    def _add(self, value: str, name: str, roles: list[Role]) -> None:
        self._actors.append((value.encode("utf-8", "surrogateescape"), Actor(name, frozenset(roles))))

    def authenticate(self, authorization: str) -> Actor:
        scheme, _, offered = authorization.partition(" ")
        for value, actor in self._actors:
            if scheme.lower() == "bearer" and hmac.compare_digest(value, offered.strip().encode("latin-1")):
                return actor
        detail = "send a valid token as `Authorization: Bearer TOKEN`. rflowctl reads it from RFLOW_TOKEN."
        raise ApiError(Code.UNAUTHORIZED, detail, headers={"WWW-Authenticate": "Bearer"})
