"""What a signer may sign."""

from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, model_validator

from rflow_chain.typed_data import domain_values
from rflow_project.models.base import Amount, Many, Model, OrScalar, Period, Text, accepting, shorthand
from rflow_values.errors import BadValue

MESSAGE = "message"


class Budget(Model):
    token: Text
    """native, a contract's name or an address."""
    network: Text | None = None
    """By default the amount holds on each network apart."""
    amount: Amount
    """The most that may be spent, in the token's smallest units."""
    per: Period
    """The rolling window."""


def _domain(value: Any) -> Any:
    return value if isinstance(value, str) else domain_values(value)


class Signable(Model):
    type: Text
    """The primary type of typed data, or message for any plain message."""
    domain: Annotated[Any, PlainValidator(_domain), accepting("string", "object")] = None
    """The verifying contract's name or address, or else fields that the domain must have."""

    @model_validator(mode="after")
    def _names_a_domain(self) -> Self:
        if (self.type == MESSAGE) != (self.domain is None):
            raise BadValue("write {domain: CONTRACT, type: TYPE} for typed data, or just message")
        return self


class Policy(Model):
    allow_to: Many[Text] | None = None
    """Contracts' names, addresses, or address sets that the file lets a policy name."""
    allow_functions: Many[Text] | None = None
    """Such as Vault.pause."""
    allow_recipients: Many[Text] | None = None
    """Of native coin, ERC-20 transfers, approvals and permits."""
    allow_sign: Many[Annotated[Signable, shorthand("type"), OrScalar]] = Field(default_factory=list)
    """What `sign` steps may sign. Without it they can sign nothing."""
    max_value: Amount | None = None
    """The most native coin in one payment."""
    budgets: Many[Budget] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _empty_lists_allow_nothing(cls, data: Any) -> Any:
        """Commenting out the last entry of a list must not lift the limit."""
        if not isinstance(data, dict):
            return data
        return {
            key: [] if value is None and key.startswith("allow_") else value for key, value in data.items()
        }
