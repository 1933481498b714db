"""Create the journal"""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "blocks",
        sa.Column("chain_id", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("chain_id", "number", name=op.f("blocks_pkey")),
        schema="rflow",
    )
    op.create_table(
        "boots",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column(
            "booted_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("boots_pkey")),
        schema="rflow",
    )
    op.create_table(
        "factory_children",
        sa.Column("chain_id", sa.BigInteger(), nullable=False),
        sa.Column("factory", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("block", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("chain_id", "factory", "address", name=op.f("factory_children_pkey")),
        schema="rflow",
    )
    op.create_table(
        "factory_scans",
        sa.Column("chain_id", sa.BigInteger(), nullable=False),
        sa.Column("factory", sa.Text(), nullable=False),
        sa.Column("block", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("chain_id", "factory", name=op.f("factory_scans_pkey")),
        schema="rflow",
    )
    op.create_table(
        "heartbeats",
        sa.Column("instance_id", sa.Uuid(), nullable=False),
        sa.Column("service", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=True),
        sa.Column("reasons", sa.JSON(none_as_null=True), nullable=True),
        sa.Column(
            "started_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column(
            "seen_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("instance_id", name=op.f("heartbeats_pkey")),
        schema="rflow",
    )
    op.create_table(
        "lanes",
        sa.Column("chain_id", sa.BigInteger(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("next_nonce", sa.BigInteger(), nullable=True),
        sa.Column("frozen", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("lowest_unmined", sa.BigInteger(), nullable=True),
        sa.Column("balance", sa.Numeric(78, 0), nullable=True),
        sa.Column("balance_seen_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("chain_id", "address", name=op.f("lanes_pkey")),
        schema="rflow",
    )
    op.create_table(
        "leases",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("owner", sa.Uuid(), nullable=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("leases_pkey")),
        schema="rflow",
    )
    op.create_table(
        "networks",
        sa.Column("chain_id", sa.BigInteger(), nullable=False),
        sa.Column("head", sa.BigInteger(), nullable=True),
        sa.Column("confirmed", sa.BigInteger(), nullable=True),
        sa.Column("head_moved_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("error", sa.JSON(none_as_null=True), nullable=True),
        sa.Column(
            "seen_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.Column("watch", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("backfill", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("halted", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("accepts_reorg", sa.Boolean(), server_default="false", nullable=False),
        sa.PrimaryKeyConstraint("chain_id", name=op.f("networks_pkey")),
        schema="rflow",
    )
    op.create_table(
        "operator_audit",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("workflow_name", sa.Text(), nullable=True),
        sa.Column("args", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("summary", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("plan_id", sa.Text(), nullable=True),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.CheckConstraint("kind IN ('change', 'read')", name="audit_kind"),
        sa.PrimaryKeyConstraint("id", name=op.f("operator_audit_pkey")),
        schema="rflow",
    )
    op.create_index(
        "audit_changes",
        "operator_audit",
        ["id"],
        unique=False,
        schema="rflow",
        postgresql_where="kind = 'change'",
    )
    op.create_index(
        "audit_plan_used_once",
        "operator_audit",
        ["plan_id"],
        unique=True,
        schema="rflow",
        postgresql_where="plan_id IS NOT NULL",
    )
    op.create_table(
        "rehearsals",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("workflow_name", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("request", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("status", sa.Text(), server_default="running", nullable=False),
        sa.Column("percent", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("error", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("notes", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("totals", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("epoch", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column(
            "due_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=True
        ),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.CheckConstraint("status IN ('done', 'failed', 'running')", name="rehearsals_status"),
        sa.PrimaryKeyConstraint("id", name=op.f("rehearsals_pkey")),
        schema="rflow",
    )
    op.create_table(
        "revisions",
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("document", sa.JSON(none_as_null=True), nullable=True),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("number", name=op.f("revisions_pkey")),
        schema="rflow",
    )
    op.create_table(
        "run_activity",
        sa.Column("minute", sa.DateTime(timezone=True), nullable=False),
        sa.Column("workflow_name", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("runs", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("minute", "workflow_name", "status", name=op.f("run_activity_pkey")),
        schema="rflow",
    )
    op.create_table(
        "signer_freezes",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("reason", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("signer_freezes_pkey")),
        schema="rflow",
    )
    op.create_table(
        "signers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("signers_pkey")),
        schema="rflow",
    )
    op.create_table(
        "step_attempts",
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("life", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("step_key", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("output", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("error", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("inherited", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("steps_revision", sa.BigInteger(), nullable=False),
        sa.Column("defined_as", sa.Text(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "finished_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.CheckConstraint(
            "outcome IN ('completed', 'continued', 'failed', 'skipped')", name="steps_outcome"
        ),
        sa.PrimaryKeyConstraint("run_id", "life", "number", name=op.f("step_attempts_pkey")),
        schema="rflow",
    )
    op.create_index(
        "steps_one_result",
        "step_attempts",
        ["run_id", "life", "step_key"],
        unique=True,
        schema="rflow",
        postgresql_where="outcome IN ('completed', 'continued', 'skipped')",
    )
    op.create_table(
        "wait_scans",
        sa.Column("chain_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("block", sa.BigInteger(), nullable=False),
        sa.Column("block_time", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("chain_id", name=op.f("wait_scans_pkey")),
        schema="rflow",
    )
    op.create_table(
        "workflows",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("declared", sa.Boolean(), nullable=False),
        sa.Column("is_watcher", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("concurrency_limit", sa.BigInteger(), nullable=True),
        sa.Column("paused_by_operator", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("paused_by_halt", sa.Boolean(), server_default="false", nullable=False),
        sa.Column(
            "resumed_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("circuit_state", sa.Text(), server_default="closed", nullable=False),
        sa.Column("circuit_failures", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("circuit_opened_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("circuit_trial_run_id", sa.Uuid(), nullable=True),
        sa.Column("circuit_override", sa.JSON(none_as_null=True), nullable=True),
        sa.CheckConstraint(
            "circuit_state IN ('closed', 'half_open', 'open')", name="workflows_circuit_state"
        ),
        sa.PrimaryKeyConstraint("name", name=op.f("workflows_pkey")),
        schema="rflow",
    )
    op.create_table(
        "cursors",
        sa.Column("workflow_name", sa.Text(), nullable=False),
        sa.Column("chain_id", sa.BigInteger(), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("events", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("block", sa.BigInteger(), nullable=True),
        sa.Column("floor", sa.BigInteger(), nullable=True),
        sa.Column("version", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column(
            "moved_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["workflow_name"],
            ["rflow.workflows.name"],
            name=op.f("cursors_workflow_name_fkey"),
            onupdate="CASCADE",
        ),
        sa.PrimaryKeyConstraint("workflow_name", "chain_id", name=op.f("cursors_pkey")),
        schema="rflow",
    )
    op.create_table(
        "liveness_events",
        sa.Column("id", sa.Uuid(), server_default=sa.text("gen_random_uuid()"), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("workflow_name", sa.Text(), nullable=True),
        sa.Column("severity", sa.Text(), nullable=False),
        sa.Column("message", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("mark", sa.Text(), nullable=True),
        sa.Column("channels", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("notified", sa.JSON(none_as_null=True), nullable=True),
        sa.Column(
            "opened_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("resolved_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["workflow_name"],
            ["rflow.workflows.name"],
            name=op.f("liveness_events_workflow_name_fkey"),
            onupdate="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("liveness_events_pkey")),
        schema="rflow",
    )
    op.create_index(
        "incidents_one_open",
        "liveness_events",
        ["subject"],
        unique=True,
        schema="rflow",
        postgresql_where="resolved_at IS NULL",
    )
    op.create_table(
        "rehearsed_runs",
        sa.Column("rehearsal_id", sa.Uuid(), nullable=False),
        sa.Column("number", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("report", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["rehearsal_id"],
            ["rflow.rehearsals.id"],
            name=op.f("rehearsed_runs_rehearsal_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("rehearsal_id", "number", name=op.f("rehearsed_runs_pkey")),
        schema="rflow",
    )
    op.create_table(
        "run_tallies",
        sa.Column("workflow_name", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("runs", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workflow_name"],
            ["rflow.workflows.name"],
            name=op.f("run_tallies_workflow_name_fkey"),
            onupdate="CASCADE",
        ),
        sa.PrimaryKeyConstraint("workflow_name", "status", name=op.f("run_tallies_pkey")),
        schema="rflow",
    )
    op.create_table(
        "schedules",
        sa.Column("workflow_name", sa.Text(), nullable=False),
        sa.Column("read_until", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["workflow_name"],
            ["rflow.workflows.name"],
            name=op.f("schedules_workflow_name_fkey"),
            onupdate="CASCADE",
        ),
        sa.PrimaryKeyConstraint("workflow_name", name=op.f("schedules_pkey")),
        schema="rflow",
    )
    op.create_table(
        "wait_claims",
        sa.Column("log_identity", sa.Text(), nullable=False),
        sa.Column("workflow_name", sa.Text(), nullable=False),
        sa.Column("step_key", sa.Text(), nullable=False),
        sa.Column("lineage_id", sa.Uuid(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workflow_name"],
            ["rflow.workflows.name"],
            name=op.f("wait_claims_workflow_name_fkey"),
            onupdate="CASCADE",
        ),
        sa.PrimaryKeyConstraint("log_identity", "workflow_name", "step_key", name=op.f("wait_claims_pkey")),
        schema="rflow",
    )
    op.create_index(
        op.f("wait_claims_lineage_id_idx"), "wait_claims", ["lineage_id"], unique=False, schema="rflow"
    )
    op.create_table(
        "workflow_runs",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("workflow_name", sa.Text(), nullable=False),
        sa.Column("trigger_key", sa.Text(collation="C"), nullable=False),
        sa.Column("trigger_kind", sa.Text(), nullable=False),
        sa.Column("trigger", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("matrix", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("lineage_id", sa.Uuid(), nullable=False),
        sa.Column("parent_run_id", sa.Uuid(), nullable=True),
        sa.Column("replay_metadata", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("defined_as", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("error", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("error_kind", sa.Text(), nullable=True),
        sa.Column("life", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("pruned", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("progress", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("concurrency_key", sa.Text(), nullable=True),
        sa.Column("blocked", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("epoch", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("lease_owner", sa.Uuid(), nullable=True),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("woken", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("triggered_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("moved_to", sa.BigInteger(), nullable=True),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("settled_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint(
            (
                "(settled_at IS NULL) = (status IN ('queued', 'rolling_back', 'running', "
                "'waiting_approval', 'waiting_delay', 'waiting_event', 'waiting_tx'))"
            ),
            name="runs_settled",
        ),
        sa.CheckConstraint(
            (
                "status IN ('cancelled', 'completed', 'dead_letter', 'failed', 'orphaned', "
                "'queued', 'rollback_failed', 'rolled_back', 'rolling_back', "
                "'running', 'skipped', 'superseded', 'waiting_approval', "
                "'waiting_delay', 'waiting_event', 'waiting_tx')"
            ),
            name="runs_status",
        ),
        sa.CheckConstraint(
            "settled_at IS NULL OR (due_at IS NULL AND lease_owner IS NULL)", name="runs_at_rest"
        ),
        sa.ForeignKeyConstraint(
            ["parent_run_id"], ["rflow.workflow_runs.id"], name=op.f("workflow_runs_parent_run_id_fkey")
        ),
        sa.ForeignKeyConstraint(
            ["workflow_name"],
            ["rflow.workflows.name"],
            name=op.f("workflow_runs_workflow_name_fkey"),
            onupdate="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("workflow_runs_pkey")),
        sa.UniqueConstraint(
            "workflow_name", "trigger_key", name=op.f("workflow_runs_workflow_name_trigger_key_key")
        ),
        schema="rflow",
    )
    op.create_index(
        "runs_by_status", "workflow_runs", ["status", "workflow_name", "seq"], unique=False, schema="rflow"
    )
    op.create_index(
        "runs_concurrent",
        "workflow_runs",
        ["workflow_name", "concurrency_key", "blocked", "seq"],
        unique=False,
        schema="rflow",
        postgresql_where="concurrency_key IS NOT NULL AND settled_at IS NULL",
    )
    op.create_index(
        "runs_due",
        "workflow_runs",
        ["workflow_name", "due_at"],
        unique=False,
        schema="rflow",
        postgresql_where="status <> 'queued' AND due_at IS NOT NULL",
    )
    op.create_index("runs_newest", "workflow_runs", ["seq"], unique=False, schema="rflow")
    op.create_index(
        "runs_of_workflow", "workflow_runs", ["workflow_name", "seq"], unique=False, schema="rflow"
    )
    op.create_index(
        "runs_one_replay",
        "workflow_runs",
        ["parent_run_id"],
        unique=True,
        schema="rflow",
        postgresql_where="parent_run_id IS NOT NULL",
    )
    op.create_index(
        "runs_prunable",
        "workflow_runs",
        ["workflow_name", "settled_at"],
        unique=False,
        schema="rflow",
        postgresql_where=(
            "settled_at IS NOT NULL AND NOT pruned AND status NOT IN ('dead_letter', "
            "'orphaned', 'rollback_failed')"
        ),
    )
    op.create_index(
        "runs_ready",
        "workflow_runs",
        ["workflow_name", "seq"],
        unique=False,
        schema="rflow",
        postgresql_where="status = 'queued' AND due_at IS NOT NULL",
    )
    op.create_index(
        "runs_replays",
        "workflow_runs",
        ["lineage_id"],
        unique=False,
        schema="rflow",
        postgresql_where="parent_run_id IS NOT NULL",
    )
    op.create_index(
        "runs_undecodable",
        "workflow_runs",
        ["workflow_name"],
        unique=False,
        schema="rflow",
        postgresql_where="status = 'dead_letter' AND error_kind = 'undecodable' AND trigger_kind = 'event'",
    )
    op.create_table(
        "anchors",
        sa.Column("lineage_id", sa.Uuid(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("step_key", sa.Text(), nullable=True),
        sa.Column("chain_id", sa.BigInteger(), nullable=False),
        sa.Column("block_number", sa.BigInteger(), nullable=False),
        sa.Column("block_hash", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("depth", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("gone_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("look_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("halting", sa.Boolean(), server_default="false", nullable=False),
        sa.ForeignKeyConstraint(
            ["lineage_id"], ["rflow.workflow_runs.id"], name=op.f("anchors_lineage_id_fkey")
        ),
        sa.PrimaryKeyConstraint("lineage_id", "identity", name=op.f("anchors_pkey")),
        schema="rflow",
    )
    op.create_index(
        "anchors_gone",
        "anchors",
        ["chain_id", "look_at"],
        unique=False,
        schema="rflow",
        postgresql_where="gone_at IS NOT NULL",
    )
    op.create_index(
        "anchors_present",
        "anchors",
        ["chain_id", "block_number"],
        unique=False,
        schema="rflow",
        postgresql_where="gone_at IS NULL",
    )
    op.create_table(
        "approvals",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("lineage_id", sa.Uuid(), nullable=False),
        sa.Column("step_key", sa.Text(), nullable=False),
        sa.Column("call", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("call_digest", sa.Text(), nullable=False),
        sa.Column("totals", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("required", sa.BigInteger(), nullable=False),
        sa.Column("approvers", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("on_timeout", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("status", sa.Text(), server_default="pending", nullable=False),
        sa.Column("decided_by", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("decided_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint(
            "status IN ('approved', 'expired', 'pending', 'rejected', 'withdrawn')", name="approvals_status"
        ),
        sa.ForeignKeyConstraint(["run_id"], ["rflow.workflow_runs.id"], name=op.f("approvals_run_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("approvals_pkey")),
        schema="rflow",
    )
    op.create_index("approvals_by_status", "approvals", ["status", "seq"], unique=False, schema="rflow")
    op.create_index(
        op.f("approvals_lineage_id_idx"), "approvals", ["lineage_id"], unique=False, schema="rflow"
    )
    op.create_index(
        "approvals_one_pending",
        "approvals",
        ["run_id"],
        unique=True,
        schema="rflow",
        postgresql_where="status = 'pending'",
    )
    op.create_table(
        "notices",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("incident_id", sa.Uuid(), nullable=True),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("alert", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("attempts", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column(
            "due_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=True
        ),
        sa.Column("outcome", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["incident_id"], ["rflow.liveness_events.id"], name=op.f("notices_incident_id_fkey")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("notices_pkey")),
        schema="rflow",
    )
    op.create_index(
        "notices_due",
        "notices",
        ["due_at"],
        unique=False,
        schema="rflow",
        postgresql_where="due_at IS NOT NULL",
    )
    op.create_index(op.f("notices_incident_id_idx"), "notices", ["incident_id"], unique=False, schema="rflow")
    op.create_table(
        "rollbacks",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("reason", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("details", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("allow_partial", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("from_status", sa.Text(), nullable=False),
        sa.Column("after_attempt", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), server_default="rolling_back", nullable=False),
        sa.Column("error", sa.JSON(none_as_null=True), nullable=True),
        sa.Column(
            "requested_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["rflow.workflow_runs.id"], name=op.f("rollbacks_run_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("rollbacks_pkey")),
        schema="rflow",
    )
    op.create_index(
        "rollbacks_one_open",
        "rollbacks",
        ["run_id"],
        unique=True,
        schema="rflow",
        postgresql_where="finished_at IS NULL",
    )
    op.create_index(op.f("rollbacks_run_id_idx"), "rollbacks", ["run_id"], unique=False, schema="rflow")
    op.create_table(
        "sends",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("lineage_id", sa.Uuid(), nullable=False),
        sa.Column("external_id", sa.Uuid(), nullable=False),
        sa.Column("step_key", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("network", sa.Text(), nullable=False),
        sa.Column("chain_id", sa.BigInteger(), nullable=False),
        sa.Column("signer", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("to", sa.Text(), nullable=False),
        sa.Column("value", sa.Numeric(78, 0), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.Column("recipient", sa.Text(), nullable=False),
        sa.Column("call", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("amount", sa.Numeric(78, 0), nullable=True),
        sa.Column("gas_limit", sa.BigInteger(), nullable=True),
        sa.Column("gas", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("expires_after", sa.Interval(), nullable=True),
        sa.Column("cooldown", sa.Interval(), nullable=True),
        sa.Column("cooldown_key", sa.Text(), nullable=True),
        sa.Column("cancel", sa.Text(), nullable=True),
        sa.Column("was_undone", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("min_block", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), server_default="queued", nullable=False),
        sa.Column("final", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("waiting_for", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("retry_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("nonce", sa.BigInteger(), nullable=True),
        sa.Column("nonce_block", sa.BigInteger(), nullable=True),
        sa.Column("nonce_taken_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("tx_hash", sa.Text(), nullable=True),
        sa.Column("block_number", sa.BigInteger(), nullable=True),
        sa.Column("block_hash", sa.Text(), nullable=True),
        sa.Column("output", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("error", sa.JSON(none_as_null=True), nullable=True),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.CheckConstraint("(nonce IS NULL) = (status IN ('queued', 'refused'))", name="sends_nonce"),
        sa.CheckConstraint("NOT (final AND status IN ('queued', 'pending'))", name="sends_final"),
        sa.CheckConstraint(
            "status IN ('confirmed', 'pending', 'queued', 'refused', 'replaced', 'reverted')",
            name="sends_status",
        ),
        sa.ForeignKeyConstraint(["run_id"], ["rflow.workflow_runs.id"], name=op.f("sends_run_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("sends_pkey")),
        sa.UniqueConstraint("chain_id", "sender", "nonce", name=op.f("sends_chain_id_sender_nonce_key")),
        schema="rflow",
    )
    op.create_index(
        "sends_cooling",
        "sends",
        ["cooldown_key", "nonce_taken_at"],
        unique=False,
        schema="rflow",
        postgresql_where="cooldown_key IS NOT NULL",
    )
    op.create_index(op.f("sends_lineage_id_idx"), "sends", ["lineage_id"], unique=False, schema="rflow")
    op.create_index("sends_newest", "sends", ["seq"], unique=False, schema="rflow")
    op.create_index(
        "sends_one_live",
        "sends",
        ["external_id"],
        unique=True,
        schema="rflow",
        postgresql_where="NOT final OR status = 'confirmed'",
    )
    op.create_index(
        "sends_open",
        "sends",
        ["chain_id", "sender", "status", "seq"],
        unique=False,
        schema="rflow",
        postgresql_where="NOT final",
    )
    op.create_index(op.f("sends_recipient_idx"), "sends", ["recipient"], unique=False, schema="rflow")
    op.create_index(op.f("sends_run_id_idx"), "sends", ["run_id"], unique=False, schema="rflow")
    op.create_index(
        "sends_spending", "sends", ["chain_id", "sender", "nonce_taken_at"], unique=False, schema="rflow"
    )
    op.create_table(
        "waits",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("lineage_id", sa.Uuid(), nullable=False),
        sa.Column("step_key", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("chain_id", sa.BigInteger(), nullable=False),
        sa.Column("event", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("match", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("shape", sa.Text(), nullable=False),
        sa.Column("match_digest", sa.Text(), nullable=False),
        sa.Column("condition", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.Column("since_time", sa.DateTime(timezone=True), nullable=True),
        sa.Column("scanned_block", sa.BigInteger(), nullable=True),
        sa.Column("joined", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("deadline", sa.DateTime(timezone=True), nullable=True),
        sa.Column("status", sa.Text(), server_default="open", nullable=False),
        sa.Column("output", sa.JSON(none_as_null=True), nullable=True),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.CheckConstraint(
            "status IN ('failed', 'matched', 'open', 'timed_out', 'withdrawn')", name="waits_status"
        ),
        sa.ForeignKeyConstraint(["run_id"], ["rflow.workflow_runs.id"], name=op.f("waits_run_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("waits_pkey")),
        schema="rflow",
    )
    op.create_index(
        "waits_by_deadline",
        "waits",
        ["chain_id", "deadline"],
        unique=False,
        schema="rflow",
        postgresql_where="status = 'open' AND joined",
    )
    op.create_index(
        "waits_by_match",
        "waits",
        ["chain_id", "shape", "match_digest"],
        unique=False,
        schema="rflow",
        postgresql_where="status = 'open' AND joined",
    )
    op.create_index(
        "waits_looking_back",
        "waits",
        ["chain_id", "seq"],
        unique=False,
        schema="rflow",
        postgresql_where="status = 'open' AND NOT joined",
    )
    op.create_index(
        "waits_newest", "waits", ["seq"], unique=False, schema="rflow", postgresql_where="status = 'open'"
    )
    op.create_index(op.f("waits_run_id_idx"), "waits", ["run_id"], unique=False, schema="rflow")
    op.create_table(
        "send_attempts",
        sa.Column("send_id", sa.Uuid(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("tx_hash", sa.Text(), nullable=False),
        sa.Column("raw", sa.LargeBinary(), nullable=False),
        sa.Column("is_noop", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("gas_limit", sa.BigInteger(), nullable=False),
        sa.Column("max_fee", sa.Numeric(78, 0), nullable=False),
        sa.Column("tip", sa.Numeric(78, 0), nullable=True),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(["send_id"], ["rflow.sends.id"], name=op.f("send_attempts_send_id_fkey")),
        sa.PrimaryKeyConstraint("send_id", "number", name=op.f("send_attempts_pkey")),
        schema="rflow",
    )
    op.create_index(
        op.f("send_attempts_tx_hash_idx"), "send_attempts", ["tx_hash"], unique=False, schema="rflow"
    )
    op.execute("""
        CREATE FUNCTION rflow.refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            RAISE EXCEPTION 'rflow.operator_audit is append-only';
        END $$
    """)
    op.execute("""
        CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON rflow.operator_audit
        FOR EACH STATEMENT EXECUTE FUNCTION rflow.refuse_audit_change()
    """)
    # By default a table is vacuumed once a fifth of it is dead. As history grows, that would let dead
    # entries pile up in the small indexes that executors poll.
    for table in ("workflow_runs", "sends"):
        op.execute(f"""
            ALTER TABLE rflow.{table}
            SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000)
        """)
