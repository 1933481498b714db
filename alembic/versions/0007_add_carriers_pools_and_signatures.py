"""Add carriers, pools and signatures"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "signer_problems",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("chain_id", sa.BigInteger(), nullable=False),
        sa.Column("messages", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("name", "chain_id", name=op.f("signer_problems_pkey")),
        schema="rflow",
    )
    op.add_column("sends", sa.Column("payer", sa.Text(), nullable=True), schema="rflow")
    op.add_column("sends", sa.Column("carriage", sa.Text(), nullable=True), schema="rflow")
    op.add_column("sends", sa.Column("batch", sa.JSON(none_as_null=True), nullable=True), schema="rflow")
    op.add_column("sends", sa.Column("pool", sa.JSON(none_as_null=True), nullable=True), schema="rflow")
    op.add_column(
        "sends", sa.Column("is_carrier", sa.Boolean(), server_default="false", nullable=False), schema="rflow"
    )
    op.add_column("sends", sa.Column("carrier_id", sa.Uuid(), nullable=True), schema="rflow")
    op.add_column("sends", sa.Column("posted", sa.Text(), nullable=True), schema="rflow")
    op.create_index(
        "sends_executed",
        "sends",
        ["tx_hash"],
        unique=False,
        schema="rflow",
        postgresql_where="is_carrier AND carriage = 'proposal'",
    )
    op.create_index(
        "sends_of_carrier",
        "sends",
        ["carrier_id"],
        unique=False,
        schema="rflow",
        postgresql_where="carrier_id IS NOT NULL",
    )
    op.create_index(
        "sends_of_payer",
        "sends",
        ["chain_id", "payer", "nonce_taken_at"],
        unique=False,
        schema="rflow",
        postgresql_where="payer IS NOT NULL",
    )
    op.create_index(
        "sends_of_pool",
        "sends",
        ["chain_id", "signer", "nonce_taken_at"],
        unique=False,
        schema="rflow",
        postgresql_where="pool IS NOT NULL",
    )
    op.create_index(
        "sends_to_batch",
        "sends",
        ["chain_id", "sender", "seq"],
        unique=False,
        schema="rflow",
        postgresql_where="status = 'queued' AND batch IS NOT NULL",
    )
    op.add_column("signer_freezes", sa.Column("pool", sa.Text(), nullable=True), schema="rflow")
    op.create_check_constraint(
        "sends_carried", "sends", "(nonce < 0) = (carriage IS NOT NULL AND NOT is_carrier)", schema="rflow"
    )
