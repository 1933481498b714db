"""Runs migrations on the connection that `rflow_journal.schema` hands over, inside its transaction."""

from alembic import context

from rflow_journal.schema import declared_schema
from rflow_journal.tables.base import SCHEMA

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=declared_schema(),
    version_table_schema=SCHEMA,
    include_schemas=True,
    include_name=lambda name, kind, parents: kind != "schema" or name == SCHEMA,
    render_item=lambda kind, item, _: "sa.Numeric(78, 0)" if type(item).__name__ == "Uint256" else False,
)
context.run_migrations()
