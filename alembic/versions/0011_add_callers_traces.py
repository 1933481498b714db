"""Add callers' traces"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "caller_traces",
        sa.Column("lineage_id", sa.Uuid(), nullable=False),
        sa.Column("headers", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("lineage_id", name=op.f("caller_traces_pkey")),
        schema="rflow",
    )
