"""`sweep`: moves all that a derived address holds of one token, or of native coin."""

from typing import TYPE_CHECKING, Any

from pydantic import Field

from rflow_chain.hexes import is_hex, to_address
from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.action import Action, ActionFacts, Effect
from rflow_project.models.base import Period, Text, to_amount
from rflow_project.models.chain import NATIVE, Gas
from rflow_values.errors import BadValue, declared, shown
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker
    from rflow_project.models.project import Project


class Sweep(Action):
    facts = ActionFacts(
        options={"approval", "compensate", "cooldown", "for_each", "timeout"},
        reaches_outside=True,
        has_idempotency_key=False,
        is_stored=True,
        mock_fields=("result", "error"),
        why_no_compensation="a sweep takes whatever is there, and so undoes nothing. Make it a step.",
    )

    network: Text
    """Where the address is swept."""
    signer: Text
    """An `hd` signer."""
    from_: Any = Field(alias="from")
    """An address that the signer's set has handed out."""
    token: Any
    """native, or a contract's name."""
    to: Any
    """Who gets the balance."""
    min: Any = 0
    """It moves nothing unless the address holds more than this."""
    gas_from: Text | None = None
    """The signer that sends the coin which a token's transfer needs."""
    gas: Gas | None = None
    """Overrides the network's."""
    expires_after: Period | None = None
    """How long after taking its nonce it is raced with a no-op."""

    @property
    def effect(self) -> Effect:
        return Effect.TRANSACTION

    @property
    def gas_settings(self) -> Gas | None:
        return self.gas

    @property
    def gas_payer(self) -> str | None:
        return self.gas_from

    def token_address(self, project: "Project", token: Any) -> str | None:
        """The address of the rendered `token`, or None for native coin."""
        if token == NATIVE:
            return None
        # Any contract could pass for a token, and burn the gas money of whoever calls it.
        if not isinstance(token, str) or is_hex(token):
            raise BadValue(f"expected native or a contract's name, but got {shown(token)}")
        return project.only_address(token, self.network)

    def check(self, checker: "Checker", location: Location) -> Outline:
        project = checker.project
        checker.check_constants(self, location, from_=to_address, to=to_address, min=to_amount)
        if checker.has_network(self.network, location) and not checker.draft.broken:
            checker.check_constants(self, location, token=lambda token: self.token_address(project, token))
        if checker.signer(self.signer, location) and self.signer not in project.derived_sets:
            message = (
                f"no address set has `derive: {self.signer}`. Name the hd signer that the address is of."
            )
            checker.report.error((*location, "signer"), message)
        if self.gas_from and not checker.draft.is_broken("signers", self.gas_from):
            with checker.report.at(*location, "gas_from"):
                payer = declared(project.signers, self.gas_from, "signer")
                if payer.hd or (payer.safe and payer.safe.proposer):
                    raise BadValue("gas is sent unattended. Name a key, a pool, or a Safe with a module.")
        elif self.token != NATIVE:
            checker.report.warn(
                location, "without gas_from, a token waits until its address has coin for gas"
            )
        return outline_of(["amount", "tx_hash", "block_number", "gas_used", "fee", "events"])
