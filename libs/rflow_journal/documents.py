"""The shapes of the JSON that rflow itself writes into the journal.

They are stored as they stand here, and later releases must read them, so a key may be added and never renamed.
"""

from datetime import datetime
from typing import Any, NotRequired, TypedDict, final
from uuid import UUID


class ErrorRecord(TypedDict):
    """Why a step, a send or a run failed."""

    kind: str
    message: str
    step_id: str | None
    outcome_unknown: NotRequired[bool]
    out_of_gas_at: NotRequired[int]  # the limit that a send ran out at
    goes_again: NotRequired[
        bool
    ]  # it failed with its batch, or as a sweep after a reorg, so its step sends it anew once it is void


class StoredProgress(TypedDict):
    """The attempt that a parked run is in the middle of. Its times are read back as RFC 3339 text."""

    step: str
    attempt: int
    started_at: datetime | str | None
    not_before: datetime | str | None
    state: dict[str, Any]  # the step's own, which only its action reads
    hitch: str | None  # what an executor lacked for it


class ReplayOrigin(TypedDict):
    from_checkpoint_id: str | None
    metadata: Any


class Released(TypedDict):
    """What a permit lets somebody take."""

    token: str
    recipient: str
    amount: int


class SignedData(TypedDict):
    """What a signature is of. A plain message has no domain and no types."""

    type: str
    domain: dict[str, Any] | None
    types: dict[str, Any] | None
    permit: Released | None


class SweptAsset(TypedDict):
    """What a sweep takes, and where to."""

    token: str  # as the file names it
    to: str
    min: int


class SweepSettings(TypedDict):
    gas_from: str | None
    after_seq: int  # only the top-ups that come after this send are those of its attempt


@final
class DecodedCall(TypedDict):
    """A send as people see it. An approval holds for the digest of this."""

    network: str
    chain_id: int
    signer: str
    sender: str  # who makes the call. For a pool, each member that may
    to: str
    value: int
    contract: str | None
    function: str | None
    args: dict[str, Any] | None
    data: str
    signs: NotRequired[SignedData]  # of a signature, whose message is in `args` and whose payload is `data`
    sweeps: NotRequired[SweptAsset]  # of a sweep, whose amount is 0 until it takes its nonce


class BatchSettings(TypedDict):
    max: int
    wait_ms: int
    via: str | None  # the contract that a batch goes through


class PoolChoice(TypedDict):
    """The members of a pool that may make a payment, and what has come of asking them so far."""

    members: dict[str, str]  # their names, by address
    is_settled: bool  # its lineage keeps to the member that it is queued with
    passed_over: list[str]
    waits_for: str | None  # why one of those may yet be able to pay


class TokenTotal(TypedDict):
    """How much of one token some calls move or release."""

    network: str
    token: str  # an address, or native
    contract: str | None
    amount: int
    decimals: NotRequired[int | None]
    is_allowance: NotRequired[bool]  # it lets somebody take that much, and moves nothing


@final
class CallBatch(TypedDict):
    """The calls of a for_each, which are approved together."""

    items: list[DecodedCall]
    totals: list[TokenTotal]


class GasSettings(TypedDict, total=False):
    max_fee: int | None
    min_tip: int


class DecodedEvent(TypedDict):
    name: str
    address: str
    args: dict[str, Any]


class SendOutput(TypedDict):
    tx_hash: str
    block_number: int
    gas_used: int
    fee: int
    events: list[DecodedEvent]
    amount: NotRequired[int]  # of a sweep


class SignatureOutput(TypedDict):
    signature: str
    hash: str


class ExpectedEvent(TypedDict):
    name: str
    where: str | bool
    abi: list[Any]  # each entry of this name that the project had


class Expectation(TypedDict):
    """A step's `expect`, with all that is needed to judge it whatever becomes of the file."""

    event: ExpectedEvent | None
    not_events: list[ExpectedEvent]
    returns: str | bool | None  # a condition, or the word any
    function: Any  # the ABI entry that decodes `result`
    code: bool
    scope: dict[str, Any]  # the values that its conditions refer to


class AwaitedEvent(TypedDict):
    """An event by the names that a revision gives it."""

    contract: str
    name: str
    network: str


class CircuitOverride(TypedDict, total=False):
    enabled: bool
    failure_threshold: int
    reset_timeout_ms: int


class EndpointUse(TypedDict):
    """How one process is using one RPC endpoint."""

    chain_id: int
    place: int  # in its network's list
    label: str
    calls_a_minute: int
    is_throttled: bool


class BackfillProgress(TypedDict):
    percent: int
    seconds_left: int


class StallWatch(TypedDict):
    """What the monitor remembers of a network, to tell whether its cursors have stalled."""

    mark: str  # when a cursor last moved
    head: int
    since: str | None  # when there was first a new block to read


class Delivery(TypedDict):
    """How the delivery of a notice has gone so far."""

    status: str
    attempts: int
    error: NotRequired[str]


class LineageResult(TypedDict):
    """What has become of one trigger, as a backend is told."""

    workflow: str
    key: str
    lineage_id: str
    matrix: dict[str, Any] | None
    run_id: str  # of the lineage's newest run
    status: str
    output: Any
    error: ErrorRecord | None
    paid: str
    final: bool


class RehearsedStep(TypedDict):
    id: str
    outcome: str
    output: Any
    error: ErrorRecord | None


class RehearsedSend(TypedDict):
    step_id: str
    summary: str
    call: DecodedCall
    gas_used: int
    needs_approval: bool


class RehearsedRequest(TypedDict):
    step_id: str
    method: str
    url: str
    body: Any


class RehearsedNotice(TypedDict):
    step_id: str | None
    external_id: str
    channel: str
    severity: str
    message: str


class RunReport(TypedDict):
    """What one rehearsed run did, and where the live run of the same trigger did otherwise."""

    trigger: dict[str, Any]
    matrix: dict[str, Any] | None
    status: str
    output: NotRequired[Any]
    error: ErrorRecord | None
    steps: list[RehearsedStep]
    sends: list[RehearsedSend]
    http_calls: list[RehearsedRequest]
    notices: list[RehearsedNotice]
    live_run_id: UUID | str | None
    differences: list[str]
