"""`webhook`: fires on a signed request to /hooks."""

from typing import TYPE_CHECKING, Any, Literal

from rflow_project.checks.names import Outline, Unavailable, check_expressions, outline_of
from rflow_project.models.base import (
    Key,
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

    secret: Text
    scheme: Literal["standard", "bearer", "hmac_sha256"] = "standard"
    header: Text | None = None
    """Where the token or signature is. By default Authorization for bearer, and X-Signature for hmac_sha256."""
    key: Key | None = None
    """What marks a repeat. By default the webhook-id header, or else Idempotency-Key."""

    def check(
        self, checker: "Checker", workflow: str, scope: dict[str, Outline], location: Location
    ) -> Outline:
        outline = outline_of(["body", "headers"])
        before_matrix = {
            **scope,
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
