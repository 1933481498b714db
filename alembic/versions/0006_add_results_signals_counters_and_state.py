"""Add results, signals, counters and state"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "signals",
        sa.Column("lineage_id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("body", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("live_body", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column(
            "received_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("lineage_id", "name", "source", name=op.f("signals_pkey")),
        schema="rflow",
    )
    op.create_table(
        "callbacks",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("lineage_id", sa.Uuid(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("workflow_name", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("defined_as", sa.Text(), nullable=False),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("attempts", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column(
            "due_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=True
        ),
        sa.Column("error", sa.JSON(none_as_null=True), nullable=True),
        sa.Column(
            "queued_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("given_up_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["workflow_name"],
            ["rflow.workflows.name"],
            name=op.f("callbacks_workflow_name_fkey"),
            onupdate="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("callbacks_pkey")),
        sa.UniqueConstraint("lineage_id", "number", name=op.f("callbacks_lineage_id_number_key")),
        schema="rflow",
    )
    op.create_index(
        "callbacks_due",
        "callbacks",
        ["workflow_name", "due_at"],
        unique=False,
        schema="rflow",
        postgresql_where="due_at IS NOT NULL",
    )
    op.create_index(
        "callbacks_given_up",
        "callbacks",
        ["given_up_at"],
        unique=False,
        schema="rflow",
        postgresql_where="given_up_at IS NOT NULL",
    )
    op.create_table(
        "stored_values",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("workflow_name", sa.Text(), nullable=True),
        sa.Column("namespace", sa.Text(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("shown_key", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("value", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("live_value", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("per", sa.Interval(), nullable=True),
        sa.Column("added", sa.Numeric(), server_default="0", nullable=False),
        sa.Column("generation", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column(
            "changed_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.CheckConstraint("(workflow_name IS NULL) <> (namespace IS NULL)", name="values_have_one_owner"),
        sa.ForeignKeyConstraint(
            ["workflow_name"],
            ["rflow.workflows.name"],
            name=op.f("stored_values_workflow_name_fkey"),
            onupdate="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("stored_values_pkey")),
        sa.UniqueConstraint(
            "key",
            "kind",
            "workflow_name",
            "namespace",
            name=op.f("stored_values_key_kind_workflow_name_namespace_key"),
            postgresql_nulls_not_distinct=True,
        ),
        schema="rflow",
    )
    op.create_index("values_of_namespace", "stored_values", ["namespace", "id"], unique=False, schema="rflow")
    op.create_index(
        "values_of_workflow", "stored_values", ["workflow_name", "id"], unique=False, schema="rflow"
    )
    op.create_table(
        "counter_additions",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("counter_id", sa.BigInteger(), nullable=False),
        sa.Column("generation", sa.BigInteger(), nullable=False),
        sa.Column("lineage_id", sa.Uuid(), nullable=True),
        sa.Column("step_key", sa.Text(), nullable=True),
        sa.Column("amount", sa.Numeric(78, 0), nullable=False),
        sa.Column("added_before", sa.Numeric(), nullable=False),
        sa.Column("per", sa.Interval(), nullable=True),
        sa.Column("most", sa.Numeric(78, 0), nullable=True),
        sa.Column("given_back", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("added_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["counter_id"], ["rflow.stored_values.id"], name=op.f("counter_additions_counter_id_fkey")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("counter_additions_pkey")),
        schema="rflow",
    )
    op.create_index(
        "additions_given_back",
        "counter_additions",
        ["counter_id", "generation", "id"],
        unique=False,
        schema="rflow",
        postgresql_where="given_back",
    )
    op.create_index(
        "additions_in_order",
        "counter_additions",
        ["counter_id", "generation", "added_at", "id"],
        unique=False,
        schema="rflow",
    )
    op.create_index(
        "additions_of_lineage",
        "counter_additions",
        ["lineage_id", "step_key", "id"],
        unique=False,
        schema="rflow",
    )
    op.create_index(
        "additions_one_standing",
        "counter_additions",
        ["lineage_id", "step_key"],
        unique=True,
        schema="rflow",
        postgresql_where="NOT given_back",
    )
    op.add_column(
        "step_attempts",
        sa.Column("is_pure", sa.Boolean(), server_default="false", nullable=False),
        schema="rflow",
    )
    op.add_column(
        "workflow_runs", sa.Column("given_key", sa.JSON(none_as_null=True), nullable=True), schema="rflow"
    )
    op.add_column("workflow_runs", sa.Column("was_partly_paid", sa.Boolean(), nullable=True), schema="rflow")
    op.add_column(
        "workflow_runs", sa.Column("output", sa.JSON(none_as_null=True), nullable=True), schema="rflow"
    )
    op.add_column(
        "workflow_runs", sa.Column("live_output", sa.JSON(none_as_null=True), nullable=True), schema="rflow"
    )
