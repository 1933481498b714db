"""Add address sets, sweeps and chain delays"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "address_sets",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=True),
        sa.Column("public_key", sa.Text(), nullable=True),
        sa.Column("next_index", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("problem", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("frozen", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("address_sets_pkey")),
        schema="rflow",
    )
    op.create_table(
        "seals",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("written_by", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("seals_pkey")),
        schema="rflow",
    )
    op.create_table(
        "set_members",
        sa.Column("set_name", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("index", sa.BigInteger(), nullable=True),
        sa.Column("is_removed", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["set_name"], ["rflow.address_sets.name"], name=op.f("set_members_set_name_fkey")
        ),
        sa.PrimaryKeyConstraint("set_name", "address", name=op.f("set_members_pkey")),
        sa.UniqueConstraint("set_name", "index", name=op.f("set_members_set_name_index_key")),
        schema="rflow",
    )
    op.create_index(
        "set_members_by_key",
        "set_members",
        ["set_name", "key"],
        unique=False,
        schema="rflow",
        postgresql_where="index IS NULL AND key IS NOT NULL",
    )
    op.create_index("set_members_newest", "set_members", ["set_name", "seq"], unique=False, schema="rflow")
    op.create_index(
        "set_members_one_address",
        "set_members",
        ["set_name", "key"],
        unique=True,
        schema="rflow",
        postgresql_where="index IS NOT NULL",
    )
    op.create_table(
        "chain_delays",
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("chain_id", sa.BigInteger(), nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["rflow.workflow_runs.id"], name=op.f("chain_delays_run_id_fkey")
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("chain_delays_pkey")),
        schema="rflow",
    )
    op.create_index("chain_delays_due", "chain_delays", ["chain_id", "until"], unique=False, schema="rflow")
    op.add_column("cursors", sa.Column("untraced_from", sa.BigInteger(), nullable=True), schema="rflow")
    op.add_column("cursors", sa.Column("untraced_to", sa.BigInteger(), nullable=True), schema="rflow")
    op.add_column("lanes", sa.Column("derived_by", sa.Text(), nullable=True), schema="rflow")
    op.create_index(
        "lanes_frozen",
        "lanes",
        ["address"],
        unique=False,
        schema="rflow",
        postgresql_where="frozen IS NOT NULL",
    )
    op.create_index(
        "lanes_of_keys",
        "lanes",
        ["address"],
        unique=False,
        schema="rflow",
        postgresql_where="derived_by IS NULL",
    )
    op.add_column("send_attempts", sa.Column("value", sa.Numeric(78, 0), nullable=True), schema="rflow")
    op.add_column("sends", sa.Column("key_set", sa.Text(), nullable=True), schema="rflow")
    op.add_column("sends", sa.Column("key_index", sa.BigInteger(), nullable=True), schema="rflow")
    op.add_column("sends", sa.Column("sweep", sa.JSON(none_as_null=True), nullable=True), schema="rflow")
    op.add_column(
        "sends", sa.Column("is_top_up", sa.Boolean(), server_default="false", nullable=False), schema="rflow"
    )
    op.create_index(
        "sends_open_sweeps",
        "sends",
        ["chain_id", "status", "sender"],
        unique=False,
        schema="rflow",
        postgresql_where="NOT final AND key_set IS NOT NULL",
    )
    op.create_index(
        "sends_open_top_ups",
        "sends",
        ["chain_id", "to"],
        unique=False,
        schema="rflow",
        postgresql_where="NOT final AND is_top_up",
    )
    op.create_index(
        "sends_swept",
        "sends",
        ["chain_id", "key_set", "nonce_taken_at"],
        unique=False,
        schema="rflow",
        postgresql_where="key_set IS NOT NULL",
    )
