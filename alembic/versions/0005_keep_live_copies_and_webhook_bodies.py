"""Keep live copies and webhook bodies"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "webhook_bodies",
        sa.Column("workflow_name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workflow_name"],
            ["rflow.workflows.name"],
            name=op.f("webhook_bodies_workflow_name_fkey"),
            onupdate="CASCADE",
        ),
        sa.PrimaryKeyConstraint("workflow_name", "digest", name=op.f("webhook_bodies_pkey")),
        schema="rflow",
    )
    op.add_column(
        "step_attempts", sa.Column("live_output", sa.JSON(none_as_null=True), nullable=True), schema="rflow"
    )
    op.add_column(
        "workflow_runs", sa.Column("live_trigger", sa.JSON(none_as_null=True), nullable=True), schema="rflow"
    )
