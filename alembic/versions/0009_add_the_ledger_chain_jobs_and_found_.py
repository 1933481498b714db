"""Add the ledger, chain jobs and found transactions"""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "chain_jobs",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=True),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("request", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("status", sa.Text(), server_default="running", nullable=False),
        sa.Column("percent", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("error", sa.JSON(none_as_null=True), nullable=True),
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
        sa.PrimaryKeyConstraint("id", name=op.f("chain_jobs_pkey")),
        schema="rflow",
    )
    op.create_index(
        "jobs_due",
        "chain_jobs",
        ["due_at"],
        unique=False,
        schema="rflow",
        postgresql_where="due_at IS NOT NULL",
    )
    op.create_index("jobs_of_subject", "chain_jobs", ["kind", "subject", "seq"], unique=False, schema="rflow")
    op.create_index(
        "jobs_one_running",
        "chain_jobs",
        ["kind", "subject"],
        unique=True,
        schema="rflow",
        postgresql_where="status = 'running'",
    )
    op.create_table(
        "found_transactions",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("chain_id", sa.BigInteger(), nullable=False),
        sa.Column("network", sa.Text(), nullable=False),
        sa.Column("signer", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("nonce", sa.BigInteger(), nullable=False),
        sa.Column("payer", sa.Text(), nullable=False),
        sa.Column("carriage", sa.Text(), nullable=True),
        sa.Column("via", sa.Text(), nullable=True),
        sa.Column("to", sa.Text(), nullable=False),
        sa.Column("value", sa.Numeric(78, 0), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.Column("gas_limit", sa.BigInteger(), nullable=False),
        sa.Column("max_fee", sa.Numeric(78, 0), nullable=False),
        sa.Column("tip", sa.Numeric(78, 0), nullable=True),
        sa.Column("raw", sa.LargeBinary(), nullable=False),
        sa.Column("tx_hash", sa.Text(), nullable=False),
        sa.Column("block_number", sa.BigInteger(), nullable=True),
        sa.Column("block_hash", sa.Text(), nullable=True),
        sa.Column("time", sa.DateTime(timezone=True), nullable=True),
        sa.Column("gas_used", sa.BigInteger(), nullable=False),
        sa.Column("fee", sa.Numeric(78, 0), nullable=False),
        sa.Column("logs", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("is_booked", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("is_final", sa.Boolean(), server_default="false", nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("found_transactions_pkey")),
        sa.UniqueConstraint(
            "chain_id", "sender", "nonce", name=op.f("found_transactions_chain_id_sender_nonce_key")
        ),
        schema="rflow",
    )
    op.create_table(
        "tokens",
        sa.Column("chain_id", sa.BigInteger(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("is_read", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("decimals", sa.BigInteger(), nullable=True),
        sa.Column("symbol", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("chain_id", "address", name=op.f("tokens_pkey")),
        schema="rflow",
    )
    op.create_table(
        "found_calls",
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("transaction_id", sa.Uuid(), nullable=False),
        sa.Column("place", sa.BigInteger(), nullable=False),
        sa.Column("to", sa.Text(), nullable=False),
        sa.Column("value", sa.Numeric(78, 0), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("shape", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("adopted_by", sa.Uuid(), nullable=True),
        sa.ForeignKeyConstraint(
            ["transaction_id"],
            ["rflow.found_transactions.id"],
            name=op.f("found_calls_transaction_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("seq", name=op.f("found_calls_pkey")),
        sa.UniqueConstraint("transaction_id", "place", name=op.f("found_calls_transaction_id_place_key")),
        schema="rflow",
    )
    op.create_index(
        op.f("found_calls_adopted_by_idx"), "found_calls", ["adopted_by"], unique=False, schema="rflow"
    )
    op.create_index(
        "found_calls_open",
        "found_calls",
        ["digest"],
        unique=False,
        schema="rflow",
        postgresql_where="state = 'open'",
    )
    op.create_table(
        "ledger_lines",
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("chain_id", sa.BigInteger(), nullable=False),
        sa.Column("network", sa.Text(), nullable=False),
        sa.Column("tx_hash", sa.Text(), nullable=False),
        sa.Column("block_number", sa.BigInteger(), nullable=False),
        sa.Column("block_hash", sa.Text(), nullable=False),
        sa.Column("signer", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("amount", sa.Numeric(78, 0), nullable=False),
        sa.Column("counterparty", sa.Text(), nullable=True),
        sa.Column("needs_proof", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("send_id", sa.Uuid(), nullable=True),
        sa.Column("found_id", sa.Uuid(), nullable=True),
        sa.Column("run_id", sa.Uuid(), nullable=True),
        sa.Column("step_key", sa.Text(), nullable=True),
        sa.Column("approved_by", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("identity", sa.Text(), nullable=True),
        sa.Column("heard_by", sa.Text(), nullable=True),
        sa.Column("heard_as", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["heard_by"],
            ["rflow.workflows.name"],
            name=op.f("ledger_lines_heard_by_fkey"),
            onupdate="CASCADE",
        ),
        sa.PrimaryKeyConstraint("time", "seq", name=op.f("ledger_lines_pkey")),
        schema="rflow",
    )
    op.create_index(
        "ledger_by_block", "ledger_lines", ["chain_id", "block_number"], unique=False, schema="rflow"
    )
    op.create_index(
        "ledger_of_found",
        "ledger_lines",
        ["found_id"],
        unique=False,
        schema="rflow",
        postgresql_where="found_id IS NOT NULL",
    )
    op.create_index(
        "ledger_one_deposit",
        "ledger_lines",
        ["identity"],
        unique=True,
        schema="rflow",
        postgresql_where="identity IS NOT NULL",
    )
    op.create_index(
        "ledger_own_receipts",
        "ledger_lines",
        ["tx_hash"],
        unique=False,
        schema="rflow",
        postgresql_where="kind = 'receipt' AND identity IS NULL",
    )
    op.create_table(
        "hold_releases",
        sa.Column("lineage_id", sa.Uuid(), nullable=False),
        sa.Column("step_key", sa.Text(), nullable=False),
        sa.Column("up_to_seq", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["lineage_id"], ["rflow.workflow_runs.id"], name=op.f("hold_releases_lineage_id_fkey")
        ),
        sa.PrimaryKeyConstraint("lineage_id", "step_key", name=op.f("hold_releases_pkey")),
        schema="rflow",
    )
    op.add_column(
        "seals", sa.Column("restored_at", sa.DateTime(timezone=True), nullable=True), schema="rflow"
    )
    op.add_column("sends", sa.Column("booked_in", sa.Text(), nullable=True), schema="rflow")
    op.create_index(
        "sends_by_block",
        "sends",
        ["chain_id", "block_number"],
        unique=False,
        schema="rflow",
        postgresql_where="nonce >= 0 AND block_number IS NOT NULL",
    )
    op.create_index(
        "sends_unbooked",
        "sends",
        ["seq"],
        unique=False,
        schema="rflow",
        postgresql_where="block_hash IS NOT NULL AND booked_in IS DISTINCT FROM block_hash",
    )
    op.add_column("workflow_runs", sa.Column("key_space", sa.Uuid(), nullable=True), schema="rflow")
    op.add_column("workflows", sa.Column("first_name", sa.Text(), nullable=True), schema="rflow")
