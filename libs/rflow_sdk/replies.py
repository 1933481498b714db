"""The API's replies. `make docs` writes this file from admin's own models."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID


@dataclass(frozen=True, kw_only=True)
class AccountBalance:
    network: str
    signer: str
    account: str
    token: str
    symbol: str | None
    opening: str | None
    closing: str | None
    raw_opening: int | None
    raw_closing: int | None


@dataclass(frozen=True, kw_only=True)
class Activity:
    buckets: list[Bucket]


@dataclass(frozen=True, kw_only=True)
class AddressSetView:
    name: str
    signer: str | None
    path: str | None
    next_index: int | None
    stopped: str | None


@dataclass(frozen=True, kw_only=True)
class ApprovalView:
    id: UUID
    run_id: UUID
    step_id: str
    status: str
    standing: str
    required: int
    approvers: list[str]
    on_timeout: str
    expires_at: datetime | None
    decided_by: str | None
    reason: str | None
    created_at: datetime
    decided_at: datetime | None
    workflow: str
    summary: str
    call: dict[str, Any]
    totals: list[Total]
    rejections: list[Rejection]
    call_count: int
    next_items: int | None


@dataclass(frozen=True, kw_only=True)
class AttemptView:
    outcome: str
    error: ErrorView | None
    started_at: datetime
    finished_at: datetime


@dataclass(frozen=True, kw_only=True)
class AuditView:
    id: int
    kind: str
    action: str
    target: str
    workflow: str | None
    args: Any
    reason: str | None
    actor: str
    summary: str | None
    created_at: datetime
    run_ids: list[UUID]
    run_count: int


@dataclass(frozen=True, kw_only=True)
class Backfill:
    percent: int
    seconds_left: int


@dataclass(frozen=True, kw_only=True)
class Balances:
    id: UUID
    actor: str
    status: str
    percent: int
    error: str | None
    created_at: datetime
    ranges: list[BlockRange]
    balances: list[AccountBalance]


@dataclass(frozen=True, kw_only=True)
class BlockRange:
    network: str
    from_block: int
    to_block: int


@dataclass(frozen=True, kw_only=True)
class Bucket:
    start: datetime
    runs: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class BudgetCheck:
    signer: str
    per: str
    tokens: list[str]
    whole: Sum
    spent: Sum
    left: Sum
    is_exceeded: bool


@dataclass(frozen=True, kw_only=True)
class BudgetView:
    signer: str
    per: str
    tokens: list[str]
    whole: Sum
    spent: Sum
    left: Sum


@dataclass(frozen=True, kw_only=True)
class CarrierView:
    id: UUID
    kind: str
    signer: str
    sender: str
    to: str
    payments: int
    safe_tx_hash: str | None
    rejection_hash: str | None


@dataclass(frozen=True, kw_only=True)
class ChangeReply:
    applied: bool
    plan: PlanView
    result: dict[str, Any] | None


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    id: str
    run_id: UUID
    step_id: str | None
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class CheckpointDetail:
    id: str
    run_id: UUID
    step_id: str | None
    created_at: datetime
    state: CheckpointState


@dataclass(frozen=True, kw_only=True)
class CheckpointState:
    trigger: Any
    steps: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class CircuitSettings:
    enabled: bool
    failure_threshold: int
    window_ms: int | None
    reset_timeout_ms: int | None


@dataclass(frozen=True, kw_only=True)
class CircuitView:
    workflow: str
    state: str
    failures: int
    opened_at: datetime | None
    trial_run_id: UUID | None
    settings: CircuitSettings
    overridden: list[str]


@dataclass(frozen=True, kw_only=True)
class Closed:
    by: str
    reason: str
    at: datetime


@dataclass(frozen=True, kw_only=True)
class CompensationView:
    step_id: str
    key: str
    action: str
    outcome: str
    output: Any
    error: ErrorView | None
    finished_at: datetime


@dataclass(frozen=True, kw_only=True)
class CursorView:
    workflow: str
    network: str
    block: int | None
    lag: int | None
    moved_at: datetime


@dataclass(frozen=True, kw_only=True)
class Decision:
    id: UUID
    run_id: UUID
    step_id: str
    status: str
    standing: str
    required: int
    approvers: list[str]
    on_timeout: str
    expires_at: datetime | None
    decided_by: str | None
    reason: str | None
    created_at: datetime
    decided_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class DelayView:
    run_id: UUID
    workflow: str
    step_id: str
    attempt: int
    wake_at: datetime
    network: str | None


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    healthy: bool
    findings: list[Finding]


@dataclass(frozen=True, kw_only=True)
class Directory:
    networks: list[NetworkEntry]
    signers: list[SignerEntry]


@dataclass(frozen=True, kw_only=True)
class ErrorView:
    kind: str
    message: str
    step_id: str | None = None
    outcome_unknown: bool = False


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: str
    severity: str = "error"
    subject: str
    workflow: str | None = None
    message: str
    hint: str


@dataclass(frozen=True, kw_only=True)
class IncidentView:
    id: UUID
    kind: str
    subject: str
    workflow: str | None
    severity: str
    message: str
    notified: dict[str, Any]
    opened_at: datetime


@dataclass(frozen=True, kw_only=True)
class Intent:
    kind: str
    network: str
    token: str | None
    unit: str | None
    amount: str | None
    raw_amount: int | None
    is_unlimited: bool
    signer: str | None
    to: str
    to_name: str | None
    owner: str | None
    owner_name: str | None
    function: str | None
    args: dict[str, Any] | None
    text: str


@dataclass(frozen=True, kw_only=True)
class LastRun:
    id: UUID
    status: str
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class LedgerFinding:
    kind: str
    network: str
    signer: str
    account: str
    token: str | None
    symbol: str | None
    amount: str | None
    raw_amount: int | None
    tx_hash: str | None
    block_number: int | None
    message: str


@dataclass(frozen=True, kw_only=True)
class LedgerLine:
    time: datetime
    network: str
    signer: str
    account: str
    kind: str
    token: str
    symbol: str | None
    amount: str | None
    raw_amount: int
    counterparty: str | None
    tx_hash: str
    block_number: int
    final: bool
    workflow: str | None
    key: str | None
    run_id: UUID | None
    step_id: str | None
    approved_by: list[str]


@dataclass(frozen=True, kw_only=True)
class LedgerPage:
    items: list[LedgerLine]
    next: str | None
    unbooked: int


@dataclass(frozen=True, kw_only=True)
class LedgerSummary:
    items: list[LedgerTotal]
    unbooked: int


@dataclass(frozen=True, kw_only=True)
class LedgerTotal:
    group: str | None
    network: str
    token: str
    symbol: str | None
    kind: str
    lines: int
    amount: str | None
    raw_amount: int


@dataclass(frozen=True, kw_only=True)
class LineageDetail:
    summary: LineageSummary
    runs: list[RunBrief]
    run: RunDetail
    outline: list[StepOutline]
    paid: list[Sum]
    undone: list[Sum]
    payments: list[Payment]
    matching: int
    next_payments: int | None
    rollbacks: list[RollbackView]
    signals: list[SignalView]
    reorgs: list[Reorg]
    offers: Offers


@dataclass(frozen=True, kw_only=True)
class LineagePage:
    items: list[LineageSummary]
    next: str | None
    total: int


@dataclass(frozen=True, kw_only=True)
class LineageSummary:
    id: UUID
    run_id: UUID
    workflow: str
    key: str
    status: str
    error: ErrorView | None
    waiting_for: str | None
    approval_id: UUID | None
    approval_calls: int | None
    flags: list[str]
    closed: Closed | None
    trigger_fields: dict[str, str]
    transfer: Intent | None
    counts: dict[str, int]
    undo_counts: dict[str, int]
    payments: list[Payment]
    created_at: datetime
    settled_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class Me:
    name: str
    roles: list[str]
    workflows: list[str] | None


@dataclass(frozen=True, kw_only=True)
class MemberView:
    address: str
    key: str | None
    path: str | None
    state: str
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class NetworkEntry:
    name: str
    explorer: str | None
    addresses: dict[str, str]
    tokens: dict[str, TokenEntry]


@dataclass(frozen=True, kw_only=True)
class NetworkStatus:
    name: str
    chain_id: int
    head: int | None
    lag: int | None
    backfill: Backfill | None
    error: str | None
    halted: str | None
    seen_at: datetime | None
    throttled_by: list[str]
    is_current: bool


@dataclass(frozen=True, kw_only=True)
class Offers:
    verbs: list[str]
    replay_after: list[str]
    unknown_sends: list[str]
    signal: str | None
    refusals: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Payment:
    kind: str
    network: str
    token: str | None
    unit: str | None
    amount: str | None
    raw_amount: int | None
    is_unlimited: bool
    signer: str | None
    to: str
    to_name: str | None
    owner: str | None
    owner_name: str | None
    function: str | None
    args: dict[str, Any] | None
    text: str
    step_id: str
    is_undo: bool
    state: str
    tx_hash: str | None = None
    explorer_url: str | None = None
    decided_at: datetime | None = None
    final: bool = False
    carrier: CarrierView | None = None
    waiting_for: str | None = None
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class PlanOutcome:
    applied: bool
    by: str | None
    at: datetime | None


@dataclass(frozen=True, kw_only=True)
class PlanView:
    id: str
    summary: str
    warnings: list[str]
    details: dict[str, Any]
    amounts: list[str]


@dataclass(frozen=True, kw_only=True)
class ProblemGroup:
    kind: str
    severity: str
    subject: str
    workflow: str | None = None
    error_kind: str | None = None
    message: str
    count: int = 1
    since: datetime | None = None
    oldest_run_id: UUID | None = None
    unread: list[CursorView] | None = None
    hint: str | None = None


@dataclass(frozen=True, kw_only=True)
class Problems:
    items: list[ProblemGroup]


@dataclass(frozen=True, kw_only=True)
class Reconciliation:
    id: UUID
    actor: str
    status: str
    percent: int
    error: str | None
    created_at: datetime
    ranges: list[BlockRange]
    agrees: bool
    transactions: int
    counts: dict[str, int]
    differences: list[LedgerFinding]
    unchecked: list[LedgerFinding]
    unasked: list[LedgerFinding]
    balances: list[AccountBalance]


@dataclass(frozen=True, kw_only=True)
class ReconciliationSummary:
    id: UUID
    actor: str
    status: str
    percent: int
    error: str | None
    created_at: datetime
    ranges: list[BlockRange]
    agrees: bool
    transactions: int
    counts: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class RehearsalView:
    id: UUID
    workflow: str
    actor: str
    status: str
    percent: int
    error: str | None
    created_at: datetime
    runs: list[RehearsedRun]
    totals: list[Total]
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class RehearsedRun:
    trigger: Any
    matrix: dict[str, Any] | None
    status: str
    output: Any = None
    error: ErrorView | None
    steps: list[dict[str, Any]]
    sends: list[SimulatedSend]
    http_calls: list[dict[str, Any]]
    notices: list[dict[str, Any]]
    live_run_id: UUID | None
    differences: list[str]


@dataclass(frozen=True, kw_only=True)
class Rejection:
    by: str
    reason: str | None
    at: datetime


@dataclass(frozen=True, kw_only=True)
class Reorg:
    step_id: str | None
    text: str


@dataclass(frozen=True, kw_only=True)
class Review:
    id: UUID
    run_id: UUID
    step_id: str
    status: str
    standing: str
    required: int
    approvers: list[str]
    on_timeout: str
    expires_at: datetime | None
    decided_by: str | None
    reason: str | None
    created_at: datetime
    decided_at: datetime | None
    workflow: str
    lineage: LineageSummary
    totals: list[Sum]
    call_count: int
    new_recipients: int
    states: dict[str, int]
    items: list[ReviewItem]
    matching: int
    next_items: int | None
    budgets: list[BudgetCheck]
    rejections: list[Rejection]
    held_by: list[str]
    cannot_approve: str | None


@dataclass(frozen=True, kw_only=True)
class ReviewItem:
    kind: str
    network: str
    token: str | None
    unit: str | None
    amount: str | None
    raw_amount: int | None
    is_unlimited: bool
    signer: str | None
    to: str
    to_name: str | None
    owner: str | None
    owner_name: str | None
    function: str | None
    args: dict[str, Any] | None
    text: str
    key: str | None
    is_largest: bool
    is_new: bool
    state: str


@dataclass(frozen=True, kw_only=True)
class RollbackView:
    id: int
    run_id: UUID
    status: str
    cause: str
    actor: str
    reason: str | None
    metadata: Any
    allow_partial: bool
    left_out: list[str]
    checkpoint_restored: bool
    error: ErrorView | None
    compensations: list[CompensationView]
    compensation_counts: dict[str, int]
    next_items: int | None
    requested_at: datetime
    reversed_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class RunBrief:
    id: UUID
    status: str
    created_at: datetime
    settled_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class RunDetail:
    id: UUID
    workflow: str
    status: str
    trigger_kind: str
    trigger_key: str
    trigger: Any
    matrix: dict[str, Any] | None
    error: ErrorView | None
    parent_run_id: UUID | None
    lineage_id: UUID
    revision: int
    created_at: datetime
    settled_at: datetime | None
    key: str
    output: Any
    paid: str
    final: bool
    waiting_for: str | None
    steps: list[StepView]
    lineage: list[UUID]
    replay_metadata: Any
    flags: list[str]
    closed: Closed | None
    item_counts: dict[str, dict[str, int]]
    next_items: int | None
    approvals: list[Decision]
    started_by: list[str]


@dataclass(frozen=True, kw_only=True)
class RunResult:
    workflow: str
    key: str
    lineage_id: UUID
    matrix: dict[str, Any] | None
    run_id: UUID
    status: str
    settled: bool
    output: Any
    error: ErrorView | None
    paid: str
    final: bool


@dataclass(frozen=True, kw_only=True)
class RunSummary:
    id: UUID
    workflow: str
    status: str
    trigger_kind: str
    trigger_key: str
    trigger: Any
    matrix: dict[str, Any] | None
    error: ErrorView | None
    parent_run_id: UUID | None
    lineage_id: UUID
    revision: int
    created_at: datetime
    settled_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    read_as: list[str]
    items: list[LineageSummary]
    has_more: bool
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class SendView:
    id: UUID
    run_id: UUID
    workflow: str
    step_id: str
    external_id: UUID
    status: str
    effect: str | None
    final: bool
    void: bool
    network: str
    signer: str
    sender: str
    to: str
    recipient: str
    value: int
    call: dict[str, Any]
    carrier: CarrierView | None
    nonce: int | None
    tx_hash: str | None
    block_number: int | None
    fee: int | None
    waiting_for: str | None
    error: ErrorView | None
    attempts: list[TransactionView]
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class ServiceStatus:
    name: str
    replicas: int
    revision: int | None
    reasons: list[str]


@dataclass(frozen=True, kw_only=True)
class SessionView:
    id: UUID
    workflow: str
    actor: str
    status: str
    percent: int
    error: str | None
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class SignInView:
    id: UUID
    actor: str
    issuer: str | None
    created_at: datetime
    expires_at: datetime


@dataclass(frozen=True, kw_only=True)
class SignalView:
    name: str
    source: str
    body: Any


@dataclass(frozen=True, kw_only=True)
class SignerEntry:
    name: str
    kind: str
    keys: list[str]


@dataclass(frozen=True, kw_only=True)
class SignerStatus:
    name: str
    network: str
    address: str | None
    balance: int | None
    low_balance: bool
    next_nonce: int | None
    in_flight: int
    frozen: str | None
    awaits_key: bool
    is_current: bool


@dataclass(frozen=True, kw_only=True)
class SimulatedSend:
    step_id: str
    summary: str
    call: dict[str, Any]
    gas_used: int
    needs_approval: bool


@dataclass(frozen=True, kw_only=True)
class Started:
    id: UUID


@dataclass(frozen=True, kw_only=True)
class State:
    runs: dict[str, int]
    waits: list[WaitView]
    delays: list[DelayView]
    approvals: list[ApprovalView]
    cursors: list[CursorView]
    circuits: list[CircuitView]
    sessions: list[SessionView]
    repairs: list[AuditView]
    truncated: list[str]


@dataclass(frozen=True, kw_only=True)
class Status:
    project: str
    revision: int
    healthy: bool
    reasons: list[str]
    incidents: list[IncidentView]
    services: list[ServiceStatus]
    networks: list[NetworkStatus]
    signers: list[SignerStatus]
    workflows: list[WorkflowStatus]
    pending_approvals: int


@dataclass(frozen=True, kw_only=True)
class StepOutline:
    id: str
    action: str
    settings: dict[str, str]
    condition: str | None
    for_each: str | None
    approval: str | None
    compensate: list[str] | None


@dataclass(frozen=True, kw_only=True)
class StepView:
    id: str
    action: str | None
    status: str
    external_id: UUID
    state: str
    inherited: bool
    output: Any
    error: ErrorView | None
    attempts: list[AttemptView]
    transactions: list[SendView]


@dataclass(frozen=True, kw_only=True)
class Sum:
    kind: str
    network: str
    token: str | None
    unit: str | None
    amount: str | None
    raw_amount: int | None
    is_unlimited: bool


@dataclass(frozen=True, kw_only=True)
class TokenEntry:
    unit: str
    decimals: int | None


@dataclass(frozen=True, kw_only=True)
class Total:
    network: str
    token: str
    contract: str | None
    amount: int
    decimals: int | None
    is_allowance: bool = False
    text: str


@dataclass(frozen=True, kw_only=True)
class TransactionView:
    tx_hash: str
    is_noop: bool
    gas_limit: int
    max_fee: int
    tip: int | None
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class ValueView:
    kind: str
    workflow: str | None
    namespace: str | None
    key: str
    value: Any
    per: str | None
    changed_at: datetime


@dataclass(frozen=True, kw_only=True)
class WaitView:
    id: UUID
    run_id: UUID
    workflow: str
    step_id: str
    event: dict[str, str]
    match: dict[str, Any]
    deadline: datetime | None
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class WorkflowDetail:
    name: str
    paused_by: str | None
    trigger: str | None
    description: str | None
    trigger_settings: dict[str, str]
    steps: list[StepOutline]
    on_failure: str | None
    circuit: CircuitView
    cursors: list[CursorView]


@dataclass(frozen=True, kw_only=True)
class WorkflowStatus:
    name: str
    paused_by: str | None
    activity: dict[str, int]
    last_run: LastRun | None
    max_silence: str | None
    liveness: str | None
    is_current: bool
    unread_blocks: int | None


@dataclass(frozen=True, kw_only=True)
class WorkflowView:
    name: str
    paused_by: str | None
    trigger: str | None
    description: str | None
