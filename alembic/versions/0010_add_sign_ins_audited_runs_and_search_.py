"""Add sign-ins, audited runs and search indexes"""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "audited_runs",
        sa.Column("audit_id", sa.BigInteger(), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.PrimaryKeyConstraint("audit_id", "run_id", name=op.f("audited_runs_pkey")),
        schema="rflow",
    )
    op.create_index(op.f("audited_runs_run_id_idx"), "audited_runs", ["run_id"], unique=False, schema="rflow")
    op.create_table(
        "sign_ins",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("cookie_digest", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("issuer", sa.Text(), nullable=True),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("badges", sa.JSON(none_as_null=True), nullable=True),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("sign_ins_pkey")),
        sa.UniqueConstraint("cookie_digest", name=op.f("sign_ins_cookie_digest_key")),
        schema="rflow",
    )
    op.create_index(op.f("sign_ins_expires_at_idx"), "sign_ins", ["expires_at"], unique=False, schema="rflow")
    op.create_index(
        "sign_ins_of_account", "sign_ins", ["issuer", "subject", "seq"], unique=False, schema="rflow"
    )
    op.add_column(
        "approvals", sa.Column("item_keys", sa.JSON(none_as_null=True), nullable=True), schema="rflow"
    )
    op.add_column("approvals", sa.Column("badges", sa.JSON(none_as_null=True), nullable=True), schema="rflow")
    op.create_index(
        "ledger_deposits_from",
        "ledger_lines",
        ["counterparty", "time"],
        unique=False,
        schema="rflow",
        postgresql_where="heard_as IS NOT NULL",
    )
    op.create_index(
        "ledger_deposits_to",
        "ledger_lines",
        ["account", "time"],
        unique=False,
        schema="rflow",
        postgresql_where="heard_as IS NOT NULL",
    )
    op.create_index(
        "audit_by_action",
        "operator_audit",
        ["action", "id"],
        unique=False,
        schema="rflow",
        postgresql_where="kind = 'change'",
    )
    op.create_index(
        "audit_by_actor",
        "operator_audit",
        ["actor", "id"],
        unique=False,
        schema="rflow",
        postgresql_where="kind = 'change'",
    )
    op.create_index(
        "audit_by_target",
        "operator_audit",
        ["target"],
        unique=False,
        schema="rflow",
        postgresql_where="kind = 'change'",
    )
    op.create_index(
        "audit_by_time",
        "operator_audit",
        ["created_at"],
        unique=False,
        schema="rflow",
        postgresql_where="kind = 'change'",
    )
    op.create_index(
        "runs_by_short_id",
        "workflow_runs",
        [sa.literal_column('"right"(id::text, 8)')],
        unique=False,
        schema="rflow",
        postgresql_where="settled_at IS NOT NULL",
    )
