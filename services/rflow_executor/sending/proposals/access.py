"""What it takes to propose as one of the file's signers."""

from dataclasses import dataclass

from rflow_chain.safes.service import SafeService
from rflow_chain.signers.base import Signer
from rflow_executor.effects.live import Effects
from rflow_executor.sending.turn import Turn
from rflow_project.models.signers import Safe


@dataclass(frozen=True)
class Access:
    safe: Safe
    key: Signer
    service: SafeService

    @classmethod
    def of(cls, effects: Effects, turn: Turn, name: str) -> "Access | None":
        """None if the name no longer proposes for the turn's Safe, whose proposals can then only be watched."""
        safe = turn.project.safes.get(name)
        if not (safe and safe.proposer and safe.address == turn.address):
            return None
        return cls(safe, effects.keys.get(turn.project, safe.proposer), effects.safe_service(name, safe))
