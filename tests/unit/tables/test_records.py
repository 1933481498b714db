"""mypy cannot compare a record with its table, so this does."""

from dataclasses import fields

import pytest
from sqlalchemy import JSON

from rflow_journal import (
    accounts,
    approvals,
    audit,
    cursors,
    incidents,
    lineage_notes,
    presence,
    rehearsals,
    rollbacks,
    runs,
    sends,
    source_logs,
    steps,
    waits,
    workflows,
)
from rflow_journal.schema import declared_schema
from rflow_journal.tables.base import Uint256, Word

TABLES = {
    accounts.Account: "lanes",
    approvals.ApprovalWithCall: "approvals",
    audit.AuditEntry: "operator_audit",
    cursors.Cursor: "cursors",
    incidents.Incident: "liveness_events",
    lineage_notes.Closure: "lineage_closures",
    presence.Heartbeat: "heartbeats",
    presence.NetworkView: "networks",
    rehearsals.Rehearsal: "rehearsals",
    rollbacks.Rollback: "rollbacks",
    runs.Run: "workflow_runs",
    sends.Send: "sends",
    sends.SendAttempt: "send_attempts",
    source_logs.SourceLog: "anchors",
    steps.StepAttempt: "step_attempts",
    waits.Wait: "waits",
    waits.WaitScan: "wait_scans",
    workflows.WorkflowState: "workflows",
    incidents.Notice: "notices",
}


def type_of(column):
    if isinstance(column.type, Word):
        plain = column.type.words
    else:
        plain = int if isinstance(column.type, Uint256) else column.type.python_type
    return plain | None if column.nullable else plain


@pytest.mark.parametrize(("record", "table"), TABLES.items(), ids=TABLES.values())
def test_a_record_has_each_column_of_its_table_with_that_columns_type(record, table):
    columns = declared_schema().tables[f"rflow.{table}"].columns
    types = {field.name: field.type for field in fields(record)}
    assert types.keys() == set(columns.keys())
    plain = [column for column in columns if not isinstance(getattr(column.type, "impl", column.type), JSON)]
    assert {column.name: types[column.name] for column in plain} == {
        column.name: type_of(column) for column in plain
    }


def test_no_column_takes_its_type_from_a_table_that_may_not_be_imported_yet():
    keys = [key for table in declared_schema().tables.values() for key in table.foreign_keys]
    assert keys
    assert [str(key.parent) for key in keys if key.parent.type is key.column.type] == []
