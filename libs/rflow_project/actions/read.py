"""`read`: a view call or a native balance."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from rflow_chain.hexes import to_address
from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.action import ActionFacts, Effect
from rflow_project.models.contract_call import ContractCall
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class Read(ContractCall):
    facts = ActionFacts(
        options={"compensate", "for_each", "poll", "timeout"},
        reaches_outside=True,
        has_idempotency_key=False,
        is_stored=False,
        why_no_compensation=None,
    )

    balance: Any = None
    """An address whose native balance is read, in place of a function."""

    @model_validator(mode="after")
    def _reads_one_thing(self) -> Self:
        self.one_of("function", "balance", what="thing to read")
        return self

    @property
    def effect(self) -> Effect:
        return Effect.NONE

    def check(self, checker: "Checker", location: Location) -> Outline:
        function = self.check_call(checker, location)
        checker.check_constants(self, location, balance=to_address)
        if function and not function.outputs:
            fix = "Add `returns (...)` to its signature in the ABI."
            checker.report.error(
                (*location, "function"), f"{function.signature} returns nothing to read. {fix}"
            )
        return outline_of(["result"])
