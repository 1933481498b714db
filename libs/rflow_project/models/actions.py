"""What a step can do. Fields typed Any may hold expressions, and are converted once they are rendered."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from rflow_project.models.base import Condition, Many, Model, Period, Some, Text, accepting, whole_number
from rflow_project.models.chain import Gas
from rflow_project.models.triggers import EventSource
from rflow_values.errors import BadValue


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
        if (self.contract is None) != (self.function is None):
            raise BadValue("contract and function go together. Add the other one.")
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
    BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value),
    accepting("string"),
]
HttpStatus = Annotated[int, PlainValidator(whole_number(100, 599)), accepting("integer", "string")]


class HttpCall(Model):
    url: Text
    method: Method | None = None
    """POST with a body, else GET."""
    headers: dict[str, Text] = Field(default_factory=dict)
    query: dict[str, Any] = Field(default_factory=dict)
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


class Notify(Model):
    channels: Some[Text]
    message: Text
    severity: Severity = "info"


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
    """A further test, which sees the log as `event`."""
    timeout: Period | None = None
    on_timeout: OnTimeout = "fail"
    shared: bool = False
    """Whether one log may satisfy many runs."""
