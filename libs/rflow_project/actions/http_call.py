"""`http_call`: one request to an outside service."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator

from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.action import Action, ActionFacts, Effect
from rflow_project.models.base import (
    Many,
    OrExpression,
    Text,
    accepting,
    whole_number,
)
from rflow_values.errors import shown
from rflow_values.headers import HEADER_NAME
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"],
    BeforeValidator(lambda value: value.upper() if isinstance(value, str) and value.isalpha() else value),
    accepting("string"),
]
HttpStatus = Annotated[int, PlainValidator(whole_number(100, 599)), accepting("integer", "string")]


class HttpCall(Action):
    facts = ActionFacts(
        options={"compensate", "for_each", "poll", "timeout"},
        reaches_outside=True,
        has_idempotency_key=True,
        is_stored=False,
        why_no_compensation=None,
    )

    url: Text
    """Values in it are percent-encoded."""
    method: Method | None = None
    """POST with a body, else GET."""
    headers: Annotated[dict[str, Text], OrExpression] = Field(default_factory=dict)
    """They may use `secrets`."""
    query: Annotated[dict[str, Any], OrExpression] = Field(default_factory=dict)
    """Added to the URL. A list repeats its name, and null is left out."""
    body: Any = None
    """Text is sent as it is. Anything else goes as JSON, or as a form if the Content-Type says so."""
    accept_status: Many[HttpStatus] = Field(default_factory=list)
    """Statuses besides 2xx that count as success."""

    @property
    def verb(self) -> str:
        return self.method or ("GET" if self.body is None else "POST")

    @property
    def only_reads(self) -> bool:
        return self.verb in ("GET", "HEAD", "OPTIONS")

    @property
    def effect(self) -> Effect:
        return Effect.NONE if self.only_reads else Effect.REQUEST

    @property
    def urls(self) -> list[str]:
        return [self.url]

    def check(self, checker: "Checker", location: Location) -> Outline:
        if not self.url.strip().lower().startswith(("http://", "https://", "${")):
            checker.report.error((*location, "url"), "expected a URL that starts with http:// or https://")
        for name in self.headers if isinstance(self.headers, dict) else ():
            if not HEADER_NAME.fullmatch(name):
                checker.report.error((*location, "headers", name), f"{shown(name)} cannot be a header's name")
        return outline_of(["status", "headers", "body"])
