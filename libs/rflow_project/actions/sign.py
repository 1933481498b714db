"""`sign`: a signature of typed data or of a message."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from rflow_chain.typed_data import TypedData, message_bytes
from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.action import Action, ActionFacts, Effect
from rflow_project.models.base import Text
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class Sign(Action):
    facts = ActionFacts(
        options={"approval", "compensate", "for_each", "timeout"},
        reaches_outside=True,
        has_idempotency_key=False,
        is_stored=True,
        why_no_compensation=None,
    )

    signer: Text
    """A key whose policy has `allow_sign`."""
    typed_data: Any = None
    """By EIP-712: domain, types, primaryType and message."""
    message: Any = None
    """By EIP-191: text, or {raw: 0x...} for bytes."""

    @model_validator(mode="after")
    def _signs_one_thing(self) -> Self:
        self.one_of("typed_data", "message", what="thing to sign")
        return self

    @property
    def effect(self) -> Effect:
        return Effect.TRANSACTION

    @property
    def needs_newer_replicas(self) -> str | None:
        return "sign"

    def check(self, checker: "Checker", location: Location) -> Outline:
        checker.check_constants(self, location, typed_data=TypedData.parse, message=message_bytes)
        signer = checker.signer(self.signer, location)
        if signer and signer.source is None:
            checker.report.error(
                (*location, "signer"), f"{signer.noun} cannot sign. Name a signer with a key."
            )
        elif signer and not (signer.policy and signer.policy.allow_sign):
            message = (
                f"a signature can spend, so this is denied until signers.{self.signer}.policy has allow_sign"
            )
            checker.report.warn((*location, "signer"), message)
        return outline_of(["signature", "hash"])
