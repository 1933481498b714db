"""`send_transaction`: a contract call, raw calldata or a plain transfer."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from rflow_chain.hexes import to_bytes
from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.action import ActionFacts, Effect
from rflow_project.models.base import (
    Period,
    Text,
    to_amount,
    to_height,
)
from rflow_project.models.chain import Gas
from rflow_project.models.contract_call import ContractCall
from rflow_project.problems import Location
from rflow_values.errors import BadValue, declared

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class SendTransaction(ContractCall):
    facts = ActionFacts(
        options={"approval", "compensate", "cooldown", "for_each", "timeout"},
        reaches_outside=True,
        has_idempotency_key=False,
        is_stored=True,
        why_no_compensation=None,
    )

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

    @property
    def effect(self) -> Effect:
        return Effect.TRANSACTION

    @property
    def gas_settings(self) -> Gas | None:
        return self.gas

    def check(self, checker: "Checker", location: Location) -> Outline:
        self.check_call(checker, location)
        checker.check_constants(self, location, value=to_amount, data=to_bytes, gas_limit=to_height)
        if not checker.draft.is_broken("signers", self.signer):
            with checker.report.at(*location, "signer"):
                declared(checker.project.signers, self.signer, "signer")
        return outline_of(["tx_hash", "block_number", "gas_used", "fee", "events"])
