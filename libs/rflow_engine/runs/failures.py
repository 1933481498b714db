"""The `error` of a step or a run."""

from enum import StrEnum

from rflow_journal.documents import ErrorRecord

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
    OUTCOME_UNKNOWN = "outcome_unknown"
    REORG = "reorg"
    CRASHED = "crashed"
    FUNCTION = "function"
    LIMIT = "limit"
    CONFLICT = "conflict"
    UNKNOWN_CUSTOMER = "unknown_customer"
    NOTHING_TO_SWEEP = "nothing_to_sweep"
    INTERNAL = "internal"


def error_record(
    kind: str, message: str, step_id: str | None = None, *, outcome_unknown: bool = False
) -> ErrorRecord:
    """An error as the journal keeps it. The message must already be redacted, since it may be cut short."""
    error = ErrorRecord(kind=kind, message=message[:_MAX_MESSAGE], step_id=step_id)
    if outcome_unknown:
        error["outcome_unknown"] = True
    return error
