"""Record effects, flags and closures"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "address_freezes",
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("reason", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("address", name=op.f("address_freezes_pkey")),
        schema="rflow",
    )
    op.create_table(
        "lineage_closures",
        sa.Column("lineage_id", sa.Uuid(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("reason", sa.JSON(none_as_null=True), nullable=True),
        sa.Column(
            "closed_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["lineage_id"], ["rflow.workflow_runs.id"], name=op.f("lineage_closures_lineage_id_fkey")
        ),
        sa.PrimaryKeyConstraint("lineage_id", name=op.f("lineage_closures_pkey")),
        schema="rflow",
    )
    op.create_table(
        "lineage_flags",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("lineage_id", sa.Uuid(), nullable=False),
        sa.Column("why", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("stops_lineage", sa.Boolean(), nullable=False),
        sa.Column(
            "raised_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["lineage_id"], ["rflow.workflow_runs.id"], name=op.f("lineage_flags_lineage_id_fkey")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("lineage_flags_pkey")),
        schema="rflow",
    )
    op.create_index(
        op.f("lineage_flags_lineage_id_idx"), "lineage_flags", ["lineage_id"], unique=False, schema="rflow"
    )
    op.create_table(
        "run_settlements",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("settled_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "ended_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["rflow.workflow_runs.id"], name=op.f("run_settlements_run_id_fkey")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("run_settlements_pkey")),
        schema="rflow",
    )
    op.create_index(
        op.f("run_settlements_run_id_idx"), "run_settlements", ["run_id"], unique=False, schema="rflow"
    )
    op.add_column("heartbeats", sa.Column("version", sa.Text(), nullable=True), schema="rflow")
    op.add_column("sends", sa.Column("steps_revision", sa.BigInteger(), nullable=True), schema="rflow")
    op.add_column("sends", sa.Column("defined_as", sa.Text(), nullable=True), schema="rflow")
    op.add_column("sends", sa.Column("expect", sa.JSON(none_as_null=True), nullable=True), schema="rflow")
    op.add_column("sends", sa.Column("min_gas", sa.BigInteger(), nullable=True), schema="rflow")
    op.add_column("sends", sa.Column("decided_at", sa.DateTime(timezone=True), nullable=True), schema="rflow")
    op.add_column("sends", sa.Column("effect", sa.Text(), nullable=True), schema="rflow")
    op.add_column("sends", sa.Column("effect_said_by", sa.Text(), nullable=True), schema="rflow")
    op.create_index(
        "sends_decided",
        "sends",
        ["chain_id", "sender", "decided_at"],
        unique=False,
        schema="rflow",
        postgresql_where="decided_at IS NOT NULL",
    )
    op.add_column("waits", sa.Column("timed_out_block", sa.BigInteger(), nullable=True), schema="rflow")
    op.add_column("waits", sa.Column("timed_out_hash", sa.Text(), nullable=True), schema="rflow")
    op.create_index(
        "waits_timed_out_in",
        "waits",
        ["chain_id", "timed_out_block"],
        unique=False,
        schema="rflow",
        postgresql_where="timed_out_block IS NOT NULL",
    )
    op.create_index(
        "waits_timed_out_of",
        "waits",
        ["lineage_id"],
        unique=False,
        schema="rflow",
        postgresql_where="timed_out_block IS NOT NULL",
    )
    op.add_column("workflow_runs", sa.Column("superseded_by", sa.Uuid(), nullable=True), schema="rflow")
    op.create_index(
        "runs_superseded",
        "workflow_runs",
        ["superseded_by"],
        unique=False,
        schema="rflow",
        postgresql_where="superseded_by IS NOT NULL",
    )
