"""What a step can do. Fields typed Any may hold expressions, and are converted once they are rendered."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from rflow_project.models.base import (
    Condition,
    Many,
    Model,
    OrExpression,
    Period,
    Some,
    Text,
    accepting,
    whole_number,
)
from rflow_project.models.chain import Gas
from rflow_project.models.triggers import EventSource
from rflow_values.errors import BadValue, shown


class ContractCall(Model):
    network: Text
    contract: Text | None = None
    function: Text | None = None
    """The function's name, or its signature when the name is overloaded."""
    args: Any = Field(default_factory=list)
    """A list in order, or a map by name."""
    to: Any = None
    """Overrides the contract's address."""

    @model_validator(mode="after")
    def _names_a_function(self) -> Self:
        if self.function is not None and self.contract is None:
            raise BadValue("function needs a contract. Add it.")
        if self.contract and self.function is None and not {"data", "value"} & self.model_fields_set:
            raise BadValue("contract needs a function. Add it.")
        if self.function is None and self.args != []:
            raise BadValue("args needs a contract and a function. Add them.")
        if "to" in self.model_fields_set and self.to is None:
            raise BadValue("to is empty. Give it an address, or remove it.")
        return self


class SendTransaction(ContractCall):
    signer: Text
    value: Any = 0
    """Native coin to send, in wei or with a unit."""
    data: Any = None
    """Raw calldata, in place of a function."""
    gas_limit: Any = None
    """Estimated when left out."""
    gas: Gas | None = None
    """Overrides the network's."""
    expires_after: Period | None = None
    """How long after taking its nonce it is raced with a no-op."""

    @model_validator(mode="after")
    def _has_one_payload(self) -> Self:
        if self.contract is None and self.to is None:
            raise BadValue("there is nowhere to send to. Add contract and function, or to.")
        if self.function is not None and self.data is not None:
            raise BadValue("data replaces function and args. Keep one of the two.")
        return self


class Read(ContractCall):
    balance: Any = None
    """An address whose native balance is read, in place of a function."""

    @model_validator(mode="after")
    def _reads_one_thing(self) -> Self:
        self.one_of("function", "balance", what="thing to read")
        return self


Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"],
    BeforeValidator(lambda value: value.upper() if isinstance(value, str) and value.isalpha() else value),
    accepting("string"),
]
HttpStatus = Annotated[int, PlainValidator(whole_number(100, 599)), accepting("integer", "string")]


class HttpCall(Model):
    url: Text
    method: Method | None = None
    """POST with a body, else GET."""
    headers: Annotated[dict[str, Text], OrExpression] = Field(default_factory=dict)
    query: Annotated[dict[str, Any], OrExpression] = Field(default_factory=dict)
    body: Any = None
    """Text is sent as it is, and anything else as JSON."""
    accept_status: Many[HttpStatus] = Field(default_factory=list)
    """Statuses besides 2xx that count as success."""

    @property
    def verb(self) -> str:
        return self.method or ("GET" if self.body is None else "POST")

    @property
    def only_reads(self) -> bool:
        return self.verb in ("GET", "HEAD", "OPTIONS")


class Assert(Model):
    that: Condition
    message: Text | None = None


Severity = Literal["info", "warning", "error", "critical"]
OnTimeout = Literal["fail", "proceed"]


def to_severity(value: Any) -> str:
    if value not in get_args(Severity):
        raise BadValue(f"expected one of {', '.join(get_args(Severity))}, but got {shown(value)}")
    return str(value)


class Notify(Model):
    channels: Some[Text]
    message: Text
    severity: Annotated[Severity, OrExpression] = "info"


class Delay(Model):
    duration: Any = None
    until: Any = None
    """An RFC 3339 time, or seconds since 1970."""

    @model_validator(mode="after")
    def _has_one_end(self) -> Self:
        self.one_of("duration", "until", what="end to the delay")
        return self


class WaitFor(Model):
    event: EventSource
    match: dict[str, Any] = Field(default_factory=dict)
    """Arguments of the event, and the values that they must equal."""
    where: Condition = True
    """A further test, which sees the log as `event` and its arguments as `args`."""
    timeout: Annotated[Period | None, OrExpression] = None
    on_timeout: OnTimeout = "fail"
    shared: bool = False
    """Whether one log may satisfy many runs."""


def log_names(log: Any) -> dict[str, Any]:
    """What a wait's `where` can call the log that it tests."""
    return {"event": log, "output": log, "args": log and log["args"]}
