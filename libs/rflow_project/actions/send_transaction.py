"""`send_transaction`: a contract call, raw calldata or a plain transfer."""

from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, PlainValidator, model_validator

from rflow_chain import disperse
from rflow_chain.abi.members import Function
from rflow_chain.hexes import to_bytes
from rflow_project.checks.names import WITHOUT_SETS, Outline, outline_of
from rflow_project.expressions import templates
from rflow_project.models.action import ActionFacts, Effect
from rflow_project.models.base import (
    Condition,
    Many,
    Model,
    OrScalar,
    Period,
    Text,
    accepting,
    shorthand,
    to_amount,
    to_height,
)
from rflow_project.models.batch import Batch, BatchUse
from rflow_project.models.chain import Gas
from rflow_project.models.contract_call import ContractCall
from rflow_project.models.signers import Signer
from rflow_values.errors import BadValue, declared
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker
    from rflow_project.models.project import Project


ANY = "any"


def _returns(value: Any) -> Any:
    if value != ANY and not templates.whole_expression(value):
        raise BadValue('expected any, or a test of the result such as "${{ result == 0 }}"')
    return value


class ExpectedEvent(Model):
    name: Text
    """An event of any declared ABI."""
    where: Condition = True
    """A test of its `args`."""


class Expect(Model):
    event: Annotated[ExpectedEvent | None, shorthand("name"), OrScalar] = None
    """An event of any declared ABI that the transaction must log."""
    where: Condition = True
    """A test of that event, which sees it as `event` and its arguments as `args`."""
    not_event: Many[Text] = Field(default_factory=list)
    """Events that it must not log."""
    returns: Annotated[str, PlainValidator(_returns), accepting("string")] | None = None
    """A test of `result` in simulation, or any to take whatever it returns."""
    code: bool = True
    """false lets data that is shaped like a call go to an address without code."""

    @property
    def event_test(self) -> str | bool:
        return self.event.where if self.event and self.where is True else self.where

    @model_validator(mode="after")
    def _tests_one_event(self) -> Self:
        if self.where is not True and (self.event is None or self.event.where is not True):
            raise BadValue("where goes beside an event or inside it, and only once")
        return self


class SendTransaction(ContractCall):
    facts = ActionFacts(
        options={"approval", "compensate", "cooldown", "for_each", "timeout"},
        reaches_outside=True,
        has_idempotency_key=False,
        is_stored=True,
        why_no_compensation=None,
    )

    signer: Text
    """A key, a pool or a Safe."""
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
    expect: Expect | None = None
    """What shows that the call has done its job, for a contract that can fail without reverting."""
    batch: Batch | None = None
    """Lets a plain transfer share its transaction with others of the same signer, network and token."""

    @model_validator(mode="after")
    def _has_one_payload(self) -> Self:
        if self.contract is None and self.to is None:
            raise BadValue("there is nowhere to send to. Add contract and function, or to.")
        if self.function is not None and self.data is not None:
            raise BadValue("data replaces function and args. Keep one of the two.")
        if self.batch and (self.expect or self.gas_limit is not None):
            raise BadValue("expect and gas_limit are for a whole transaction. Remove them, or remove batch.")
        return self

    @property
    def effect(self) -> Effect:
        return Effect.TRANSACTION

    def names_for(self, key: str, output: Outline) -> dict[str, Outline]:
        event = outline_of(["name", "address", "args"])
        return {"event": event, "args": None, "result": None, **WITHOUT_SETS} if key == "expect" else {}

    @property
    def needs_newer_replicas(self) -> str | None:
        return min(self.model_fields_set & {"batch", "expect"}, default=None)

    @property
    def gas_settings(self) -> Gas | None:
        return self.gas

    @property
    def batch_settings(self) -> Batch | None:
        return self.batch

    def batch_use(self, project: "Project") -> BatchUse | None:
        if self.batch is None:
            return None
        is_token = self.contract and self.function and self.to is None
        token = project.only_address(self.contract or "", self.network) if is_token else None
        is_coin = self.function is None and self.data is None
        return BatchUse(self.signer, self.network, self.batch.via_on(project, self.network), is_coin, token)

    def check(self, checker: "Checker", location: Location) -> Outline:
        function = self.check_call(checker, location)
        if self.expect:
            _check_expect(checker, self.expect, function, (*location, "expect"))
        checker.check_constants(self, location, value=to_amount, data=to_bytes, gas_limit=to_height)
        signer = checker.signer(self.signer, location)
        if signer and signer.hd:
            checker.report.error((*location, "signer"), f"{signer.why_no_address}. Name a signer with a key.")
        if self.batch and signer:
            self._check_batch(checker, self.batch, signer, function, (*location, "batch"))
        return outline_of(["tx_hash", "block_number", "gas_used", "fee", "events"])

    def _check_batch(
        self, checker: "Checker", batch: Batch, signer: Signer, function: Function | None, location: Location
    ) -> None:
        if function and function.signature != "transfer(address,uint256)":
            checker.report.error(
                location, "only a token's transfer or plain coin can be batched. Remove batch."
            )
        if batch.via is None and not signer.safe:
            checker.report.warn(
                location, "without via, each payment goes by itself. Name a Disperse contract."
            )
        if self.network in checker.project.networks and not checker.draft.is_broken(
            "contracts", batch.via or ""
        ):
            with checker.report.at(*location, "via"):
                if batch.via_on(checker.project, self.network) == disperse.MULTICALL3:
                    raise BadValue(f"this is Multicall3: {disperse.OPEN_TO_ALL}. Name a Disperse contract.")


def _check_expect(checker: "Checker", expect: Expect, function: Function | None, location: Location) -> None:
    names = {"event": [expect.event.name] if expect.event else [], "not_event": expect.not_event}
    for key in names if not checker.draft.broken else ():
        for name in names[key]:
            with checker.report.at(*location, key):
                declared(checker.project.event_entries, name, "event")
    if function and not function.outputs and expect.returns not in (None, ANY):
        fix = "Add `returns (...)` to its signature in the ABI."
        checker.report.error((*location, "returns"), f"{function.signature} returns nothing to test. {fix}")
