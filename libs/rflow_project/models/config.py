"""Settings of the deployment itself."""

from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from rflow_project.models.base import Many, Model, Name, Period, SecretName, Some, Text
from rflow_project.models.chain import SecretUrl
from rflow_values.errors import BadValue

Role = Literal["viewer", "operator", "approver", "starter"]
GROUP = "group:"


class Token(Model):
    token: SecretName
    """A variable that holds its value."""
    roles: Some[Role]
    """What it may do."""
    workflows: Some[Name] | None = None
    """The only workflows that it may read and change. By default, all."""


def _is_plain_url(url: str) -> bool:
    """Whether it has a host, and at most a port and a path besides."""
    try:
        parts = urlsplit(url)
        return bool(parts.hostname and parts.port != 0) and not set("?#@") & set(url)
    except ValueError:
        return False


def _issuer(url: str) -> str:
    """The issuer's URL without a final slash. Accounts are stored under it, so it must have one spelling."""
    if not _is_plain_url(url):
        raise BadValue("expected a URL such as https://login.example.com")
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost", "::1")
    if not (parts.scheme == "https" or is_local):
        raise BadValue("expected an https:// URL. Whoever can change its replies can sign in as anyone")
    if "/.well-known/" in parts.path:
        raise BadValue("write the issuer itself, without /.well-known/ and what follows")
    return url.rstrip("/")


def _badge(text: str) -> str:
    if text.startswith(("*", "@")):
        raise BadValue("there are no wildcards. Name a group, or each email address")
    return text.lower() if "@" in text and not text.startswith(GROUP) else GROUP + text.removeprefix(GROUP)


def _each_once(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    roles = validate(given)
    if not roles:
        raise BadValue("nobody could sign in. Give a group or an email address a role")
    if len(roles) < len(given):
        raise BadValue("two of these name the same group or email address. Give it all its roles in one list")
    return roles


_Roles = dict[Annotated[Text, AfterValidator(_badge)], Some[Literal["viewer", "operator", "approver"]]]


class Oidc(Model):
    issuer: Annotated[Text, AfterValidator(_issuer)]
    """As the provider names itself."""
    client_id: Text
    """As rflow is registered there."""
    client_secret: SecretName
    """A variable that holds it. Only admin needs it."""
    roles: Annotated[_Roles, WrapValidator(_each_once)]
    """The roles of each group or email address. A group with an @ in its name is written group:NAME."""
    groups_claim: Text = "groups"
    """The claim that lists a person's groups."""
    scopes: Many[Text] = Field(default_factory=list)
    """What to ask for besides openid, email and profile, and groups where the provider offers that."""
    lifetime: Period = timedelta(hours=12)
    """How long a sign-in lasts."""

    def roles_of(self, badges: Collection[str]) -> frozenset[Role]:
        """A person's roles. Their badges are their verified email address, and each group prefixed with `GROUP`."""
        return frozenset(role for badge in badges for role in self.roles.get(badge, ()))


class Monitoring(Model):
    indexer_stall_after: Period = timedelta(minutes=5)
    """How long every cursor of a network may stand still under a moving head."""
    interval: Period = timedelta(seconds=5)
    """How often the monitor checks."""
    heartbeat_url: SecretUrl | None = None
    """Fetched on each check, so that something outside notices when the monitor dies."""
    notify: Many[Text] = Field(default_factory=list)
    """The channels that hear of incidents."""
    reconcile: Period | None = None
    """How often an executor compares the ledger with the blocks since its last look."""


class Config(Model):
    monitoring: Monitoring | None = None
    tokens: dict[Name, Token] = Field(default_factory=dict)
    """API tokens. A token's name is the actor in the audit log."""
    oidc: Oidc | None = None
    """Single sign-on for the console."""
    audit_reads: bool = True
    """Whether inspections and plans are written to the audit log."""

    console_url: SecretUrl | None = None
    """Where people reach the console. Approval notices link to it."""
    retention: Period | None = None
    """How long a settled lineage keeps its steps. By default, for ever."""
    public_url: SecretUrl | None = None
    """Where outside services reach admin. `signal_url` starts with it."""
    signal_secret: SecretName | None = None
    """What signal URLs are made from. Changing it voids those that are out."""

    @property
    def needs_newer_replicas(self) -> str | None:
        """A key of it that the first release does not know, if any."""
        keys = self.model_fields_set & {"public_url", "signal_secret", "oidc"}
        keys |= self.monitoring.model_fields_set & {"reconcile"} if self.monitoring else set()
        for token in self.tokens.values():
            keys |= (token.model_fields_set & {"workflows"}) | ({"starter"} & set(token.roles))
        return min(keys, default=None)

    @property
    def approvers(self) -> set[str]:
        """The names of the tokens that may approve. admin is that of RFLOW_TOKEN."""
        return {"admin", *(name for name, token in self.tokens.items() if "approver" in token.roles)}

    def standing_votes(
        self, voters: Collection[str], badges: Mapping[str, list[str]] | None, excluded: Collection[str]
    ) -> list[str]:
        """The voters whom the file still lets approve, without those whom `exclude_starter` has `excluded`.

        `badges` has each person's groups and verified email address, as of their last sign-in.
        """
        people = {
            name
            for name, own in (badges or {}).items()
            if self.oidc and "approver" in self.oidc.roles_of(own)
        }
        allowed = (self.approvers | people).difference(excluded)
        return [name for name in voters if name in allowed]

    @model_validator(mode="after")
    def _console_url_suits_oidc(self) -> Self:
        if self.oidc and self.console_url and not _is_plain_url(self.console_url):
            raise BadValue("with oidc, console_url must look like https://rflow.example.com, with no ? or #")
        return self

    @model_validator(mode="before")
    @classmethod
    def _bare_monitoring_is_on(cls, data: Any) -> Any:
        is_bare = isinstance(data, dict) and data.get("monitoring", {}) is None
        return {**data, "monitoring": {}} if is_bare else data
