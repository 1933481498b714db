"""The words that the journal stores. An older release must be able to read them, so none may be added or changed."""

from enum import StrEnum


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING_TX = "waiting_tx"
    WAITING_EVENT = "waiting_event"
    WAITING_DELAY = "waiting_delay"
    WAITING_APPROVAL = "waiting_approval"
    ROLLING_BACK = "rolling_back"
    COMPLETED = "completed"
    FAILED = "failed"
    DEAD_LETTER = "dead_letter"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"
    SUPERSEDED = "superseded"
    ORPHANED = "orphaned"
    ROLLED_BACK = "rolled_back"
    ROLLBACK_FAILED = "rollback_failed"


PARKED = frozenset(status for status in RunStatus if status.startswith("waiting_"))
UNFINISHED = PARKED | {RunStatus.QUEUED, RunStatus.RUNNING, RunStatus.ROLLING_BACK}


class SendStatus(StrEnum):
    QUEUED = "queued"  # no nonce yet
    REFUSED = "refused"  # it failed before it took one
    PENDING = "pending"  # in flight
    CONFIRMED = "confirmed"
    REVERTED = "reverted"
    REPLACED = "replaced"  # something else was mined at its nonce


class SendEffect(StrEnum):
    """What a transaction that was mined and did not revert has done."""

    TOOK_EFFECT = "took_effect"
    NO_EFFECT = "no_effect"
    UNKNOWN = "unknown"


class Carriage(StrEnum):
    """How a payment gets to the chain, if not as a transaction of its own."""

    DISPERSE = "disperse"
    MODULE = "module"
    PROPOSAL = "proposal"
    EXECUTION = "execution"  # of a proposal. Only a carrier is one
    SIGNATURE = "signature"  # whoever is given it takes it there


class CancelReason(StrEnum):
    """Why a nonce is raced with a no-op."""

    OPERATOR = "an operator cancelled it"
    EXPIRED = "it expired"
    REORG = "its log left the chain"
    INVALID = "the node would never take it"


class Outcome(StrEnum):
    COMPLETED = "completed"
    SKIPPED = "skipped"
    CONTINUED = "continued"  # it failed, and the run went on
    FAILED = "failed"


RESULTS = frozenset({Outcome.COMPLETED, Outcome.SKIPPED, Outcome.CONTINUED})


class ApprovalStatus(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"  # its run ended, or its call changed


class WaitStatus(StrEnum):
    OPEN = "open"
    MATCHED = "matched"
    TIMED_OUT = "timed_out"
    FAILED = "failed"  # its `where` raised
    WITHDRAWN = "withdrawn"


class CircuitState(StrEnum):
    CLOSED = "closed"
    OPEN = "open"
    HALF_OPEN = "half_open"


class RehearsalStatus(StrEnum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"  # the rehearsal itself, and not one of its runs


class JobKind(StrEnum):
    RECONCILE = "reconcile"
    BALANCES = "balances"
    RECOVER = "recover"


class JobStatus(StrEnum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class LineKind(StrEnum):
    TRANSFER = "transfer"
    RECEIPT = "receipt"
    FEE = "fee"
    ALLOWANCE = "allowance"


class CallState(StrEnum):
    """Of a call that a recovery has found."""

    OPEN = "open"  # no run has it, so an equal payment is held
    ADOPTED = "adopted"
    FORGOTTEN = "forgotten"


class AuditKind(StrEnum):
    CHANGE = "change"
    READ = "read"


class RollbackCause(StrEnum):
    OPERATOR = "operator"
    FAILURE = "failure"
    REORG = "reorg"
