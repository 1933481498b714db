"""`webhook`: fires on a signed request to /hooks."""

from typing import TYPE_CHECKING, Any, Literal

from rflow_project.checks.names import WITHOUT_SETS, Outline, Unavailable, check_expressions, outline_of
from rflow_project.models.base import (
    Key,
    Some,
    Text,
)
from rflow_project.models.trigger import RehearsalStart, RequestTrigger, TriggerFacts
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class WebhookTrigger(RequestTrigger):
    facts = TriggerFacts(
        is_a_log=False,
        starts_by_hand=False,
        is_lost_in_pause=False,
        secret_keys=("secret",),
        main_key="body",
        in_rehearsal={"secret": "${PLACEHOLDER}"},
    )

    secret: Some[Text]
    """One, or while it is being changed a list."""
    scheme: Literal[
        "standard", "bearer", "hmac_sha256", "stripe", "slack", "github", "alchemy", "quicknode"
    ] = "standard"
    """How the sender proves itself."""
    header: Text | None = None
    """Where the token or signature is. By default it is where the scheme's sender puts it."""
    key: Key | None = None
    """What marks a repeat. By default it is the sender's own id for the delivery."""

    @property
    def needs_newer_replicas(self) -> str | None:
        if len(self.secret) > 1:
            return "secret: [...]"
        return None if self.scheme in ("standard", "bearer", "hmac_sha256") else f"scheme: {self.scheme}"

    def check(
        self, checker: "Checker", workflow: str, scope: dict[str, Outline], location: Location
    ) -> Outline:
        outline = outline_of(["body", "form", "headers"])
        before_matrix = {
            **scope,
            **WITHOUT_SETS,
            "trigger": outline,
            "matrix": Unavailable("a key is worked out before the matrix"),
        }
        check_expressions(self.key, before_matrix, (*location, "key"), checker.report)
        return outline

    def made_up(self, given: dict[str, Any], start: RehearsalStart) -> dict[str, Any]:
        trigger = super().made_up(given, start)
        if isinstance(headers := given.get("headers", {}), dict):
            trigger["headers"] = {name.lower(): value for name, value in headers.items()}
        return trigger
