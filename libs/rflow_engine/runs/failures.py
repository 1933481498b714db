"""The `error` of a step or a run."""

from enum import StrEnum
from typing import Any

_MAX_MESSAGE = 2000


class ErrorKind(StrEnum):
    EXPRESSION = "expression"
    ASSERTION = "assertion"
    HTTP = "http"
    TIMEOUT = "timeout"
    RPC = "rpc"
    REVERTED = "reverted"
    REPLACED = "replaced"
    UNDECODABLE = "undecodable"
    INTERRUPTED = "interrupted"
    DEFINITION_CHANGED = "definition_changed"
    REJECTED = "rejected"
    NOTIFY = "notify"
    OPERATOR = "operator"
    IRREVERSIBLE = "irreversible"
    POLICY_DENIED = "policy_denied"
    COOLDOWN = "cooldown"
    NO_EFFECT = "no_effect"
    REORG = "reorg"
    INTERNAL = "internal"


def error_record(
    kind: str, message: str, step_id: str | None = None, *, outcome_unknown: bool = False
) -> dict[str, Any]:
    """The message must already be redacted, since it may be cut short."""
    error = {"kind": kind, "message": message[:_MAX_MESSAGE], "step_id": step_id}
    return {**error, "outcome_unknown": True} if outcome_unknown else error
