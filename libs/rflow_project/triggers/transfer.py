"""`transfer`: fires when coin or a token reaches or leaves a watched address."""

from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import PlainValidator, model_validator

from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.activity import ActivityTrigger
from rflow_project.models.base import Some, Text, accepting, to_amount
from rflow_project.models.chain import NATIVE
from rflow_project.models.trigger import RehearsalStart
from rflow_values.errors import BadValue, declared
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


def _least(value: Any) -> int | dict[str, int]:
    if isinstance(value, dict):
        return {token: to_amount(amount) for token, amount in value.items()}
    return to_amount(value)


class TransferTrigger(ActivityTrigger):
    tokens: Some[Text]
    """native, and contracts' names."""
    min: Annotated[Any, PlainValidator(_least), accepting("number", "string", "object")] = 0
    """The least amount that counts, or a map with one for each token."""
    internal: bool = False
    """Also hears coin that contracts send, where an endpoint has traces."""

    @model_validator(mode="after")
    def _watches_something(self) -> Self:
        if self.to is None and self.from_ is None:
            raise BadValue("it watches no address. Add `to` or `from`.")
        if self.internal and NATIVE not in self.tokens:
            raise BadValue("internal is about native coin. Add native to tokens, or remove it.")
        return self

    def least(self, token: str) -> int:
        amount: int = self.min.get(token, 0) if isinstance(self.min, dict) else self.min
        return amount

    def check(
        self, checker: "Checker", workflow: str, scope: dict[str, Outline], location: Location
    ) -> Outline:
        names: dict[str, str] = {}
        has_network = checker.has_network(self.network, location)
        for index, token in enumerate(self.tokens):
            if has_network and token != NATIVE and not checker.draft.is_broken("contracts", token):
                with checker.report.at(*location, "tokens", index):
                    if len(found := checker.project.deployment(token, self.network).addresses) != 1:
                        raise BadValue(f"{token} must have one address on {self.network}, to be one token")
                    if names.setdefault(found[0], token) != token:
                        raise BadValue(f"{names[found[0]]} is the same token. Keep one.")
        with checker.report.at(*location, "min"):
            for token in self.min if isinstance(self.min, dict) else ():
                declared(dict.fromkeys(self.tokens), token, "token")
        if self.min and not isinstance(self.min, dict) and len(self.tokens) > 1:
            message = (
                "tokens differ in their decimals. Give a map with an amount for each, if this is not meant."
            )
            checker.report.warn((*location, "min"), message)
        return self.check_shared(checker, outline_of(["token", "amount"]), scope, location)

    def made_up(self, given: dict[str, Any], start: RehearsalStart) -> dict[str, Any]:
        token = str(given.get("token", self.tokens[0]))
        declared(dict.fromkeys(self.tokens), token, "token")
        return self.made_up_with({"token": token, "amount": to_amount(given.get("amount", 1))}, given, start)
