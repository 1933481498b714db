import asyncio

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from rflow_journal import schema
from rflow_journal.database import Database
from rflow_values.errors import RflowError

# Postgres's own description, since Alembic's comparison overlooks checks and the conditions of indexes.
DESCRIBE = """
    SELECT concat_ws(' ', table_name, column_name, udt_name, numeric_precision, is_nullable, column_default,
                     is_identity, collation_name)
    FROM information_schema.columns WHERE table_schema = 'rflow'
    UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'rflow'
    UNION SELECT concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE connamespace = 'rflow'::regnamespace
"""


async def _describe(db):
    return {line for line in await db.scalars(text(DESCRIBE)) if "alembic_version" not in line}


async def _transact(url, work):
    database = Database(url, "rflow test")
    try:
        return await database.transact(work)
    finally:
        await database.close()


async def test_the_migrations_build_exactly_what_the_models_declare(database_url, empty_database_url):
    async def from_models(db):
        await db.execute(text("CREATE SCHEMA rflow"))
        await db.run_sync(schema.declared_schema().create_all)
        return await _describe(db)

    declared = await _transact(empty_database_url, from_models)
    assert any("WHERE" in line for line in declared)
    assert await _transact(database_url, _describe) == declared


async def test_no_migration_drops_a_column_or_changes_its_type(empty_database_url):
    """A running service has cached the types of what its statements return."""
    columns = "SELECT table_name, column_name, udt_name FROM information_schema.columns WHERE table_schema = 'rflow'"

    async def step_by_step(db):
        before = set()
        for version in reversed(schema.known_versions()):
            await schema.migrate(db, version)
            after = set(await db.execute(text(columns)))
            assert before <= after, version
            before = after
        return before

    assert await _transact(empty_database_url, step_by_step)


async def test_of_several_migrations_at_once_one_does_the_work(empty_database_url):
    results = await asyncio.gather(*(_transact(empty_database_url, schema.migrate) for _ in range(4)))
    newest = schema.known_versions()[0]
    assert sorted(results, key=str) == [(newest, newest)] * 3 + [(None, newest)]


async def test_an_older_release_runs_on_a_newer_schema_but_does_not_migrate_it(rig):
    await rig.sql("UPDATE rflow.alembic_version SET version_num = '9999'")
    assert await rig.database.transact(schema.is_current)
    with pytest.raises(RflowError, match="newer rflow"):
        await rig.database.transact(schema.migrate)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE rflow.operator_audit SET actor = 'x'",
        "DELETE FROM rflow.operator_audit",
        "TRUNCATE rflow.operator_audit",
    ],
)
async def test_the_audit_log_cannot_be_rewritten(rig, statement):
    await rig.apply()
    with pytest.raises(DBAPIError, match="append-only"):
        await rig.sql(statement)
    assert await rig.sql("SELECT action, target, actor FROM rflow.operator_audit") == [
        ("apply", "revision 1", "test")
    ]
