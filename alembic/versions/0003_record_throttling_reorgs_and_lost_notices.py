"""Record throttling, reorgs and lost notices"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("heartbeats", sa.Column("endpoints", sa.JSON(), nullable=True), schema="rflow")
    op.add_column(
        "networks", sa.Column("reorgs", sa.BigInteger(), server_default="0", nullable=False), schema="rflow"
    )
    op.add_column(
        "notices",
        sa.Column("queued_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        schema="rflow",
    )
    op.add_column(
        "notices", sa.Column("given_up_at", sa.DateTime(timezone=True), nullable=True), schema="rflow"
    )
    op.create_index(
        "notices_given_up",
        "notices",
        ["given_up_at"],
        schema="rflow",
        postgresql_where="given_up_at IS NOT NULL",
    )
