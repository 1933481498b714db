"""Runs migrations on the connection that `rflow_journal.schema` hands over, inside its transaction."""

from alembic import context

from rflow_journal.schema import declared_schema
from rflow_journal.tables.base import SCHEMA

# A migration outlives the code that drafted it, so it names what is stored and not our own column types.
_STORED_AS = {"Uint256": "sa.Numeric(78, 0)", "Word": "sa.Text()"}

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=declared_schema(),
    version_table_schema=SCHEMA,
    include_schemas=True,
    include_name=lambda name, kind, parents: kind != "schema" or name == SCHEMA,
    render_item=lambda kind, item, _: _STORED_AS.get(type(item).__name__, False),
)
context.run_migrations()
