"""Add follow-ups, count a run's losses, and index what a lineage is asked"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "follow_ups",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("workflow_name", sa.Text(), nullable=False),
        sa.Column("concurrency_keys", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("claimed", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("failed", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["workflow_name"],
            ["rflow.workflows.name"],
            name=op.f("follow_ups_workflow_name_fkey"),
            onupdate="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("follow_ups_pkey")),
        schema="rflow",
    )
    op.create_table(
        "tally_changes",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("workflow_name", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("runs", sa.BigInteger(), nullable=False),
        sa.Column("have_just_ended", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workflow_name"],
            ["rflow.workflows.name"],
            name=op.f("tally_changes_workflow_name_fkey"),
            onupdate="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("tally_changes_pkey")),
        schema="rflow",
    )
    op.create_index("audit_of_workflow", "operator_audit", ["workflow_name", "kind", "id"], schema="rflow")
    op.create_index("sends_made", "sends", ["created_at"], schema="rflow")
    op.create_index("sends_of_lineage", "sends", ["lineage_id", "seq"], schema="rflow")
    op.create_index(
        "sends_queued",
        "sends",
        ["run_id"],
        schema="rflow",
        postgresql_where="status = 'queued'",
    )
    op.create_index("sends_undone", "sends", ["lineage_id"], schema="rflow", postgresql_where="was_undone")
    op.create_index(
        "sends_unfinal",
        "sends",
        ["lineage_id", "chain_id", "sender"],
        schema="rflow",
        postgresql_where="NOT final",
    )
    op.add_column(
        "workflow_runs",
        sa.Column("losses", sa.BigInteger(), server_default="0", nullable=False),
        schema="rflow",
    )
