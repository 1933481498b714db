"""Note what a rollback left"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("rollbacks", sa.Column("left_something", sa.Boolean(), nullable=True), schema="rflow")
