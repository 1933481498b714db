"""SQL for every table of a journal."""

# As a replica, the session is held back neither by foreign keys nor by the audit table's trigger.
EACH_TABLE = """
    SET session_replication_role = replica;
    DO $$ DECLARE name text; BEGIN
        FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'rflow' AND tablename <> 'alembic_version'
        LOOP EXECUTE format('{}', name); END LOOP;
    END $$;
    RESET session_replication_role
"""
EMPTY = EACH_TABLE.format("DELETE FROM rflow.%I")
