"""Today's code opens what a release stored, and finishes what it began."""

from collections import Counter

import pytest

from tests.compat.journal import ending
from tests.compat.journal.deployment import step_calls
from tests.compat.journal.replies import differences, read_replies
from tests.compat.pins import parse_lines
from tests.compat.surface import facts
from tests.compat.surface.free_form import free_form_fields
from tests.support.books import lines
from tests.support.chain import ALICE, BOB
from tests.support.effort import IS_LONG
from tests.support.waiting import until

# What became of the sends in flight while no executor was running.
FATES = ["still pending", "mined", "forgotten by the node"] if IS_LONG else ["still pending"]


async def test_every_run_send_and_audit_row_opens_as_the_release_showed_it(upgraded):
    await upgraded.start("admin")
    released = dict(parse_lines(upgraded.pinned("replies.jsonl")))
    stored = await upgraded.sql("""
        SELECT 'runs/' || id FROM rflow.workflow_runs UNION SELECT 'sends ' || id FROM rflow.sends
        UNION SELECT 'audit ' || id FROM rflow.operator_audit
    """)
    assert {name for (name,) in stored} <= released.keys()
    assert list(differences(released, await read_replies(upgraded))) == []


async def test_each_change_and_rehearsal_still_answers_with_the_releases_fields(pin, upgraded):
    await upgraded.start("admin", "monitor")
    today = await free_form_fields(upgraded, lambda: upgraded.start("executor"))
    assert sorted(facts.from_text(pin.read("surface/free-form.txt")).keys() - today.keys()) == []


async def test_the_ledger_has_what_the_release_paid(upgraded):
    rig = upgraded
    await rig.start("admin")
    assert (await rig.api.get("ledger/export")).status_code == 409
    await rig.start("executor")
    await until(lambda: rig.value("SELECT count(*) FROM rflow.ledger_lines"))
    found = await lines(rig, token=rig.chain.token.address)
    paid = [(line["counterparty"], line["raw_amount"]) for line in found if line["kind"] == "transfer"]
    assert sorted(paid) == sorted(rig.chain.payments())
    assert all(line["key"] and line["amount"] for line in found) and any(
        line["approved_by"] for line in found
    )


async def test_the_journal_holds_every_status_and_each_kind_of_half_done_work(pin, unmigrated):
    """Without these, the other tests would pass with nothing to prove."""
    rig = unmigrated
    offered = facts.from_text(pin.read("surface/routes.txt"))["GET /v1/runs/{id} 200.status"]
    assert {f"={status}" for status in await rig.statuses()} == offered - {"string"}
    kinds = {kind for (kind,) in await rig.sql("SELECT trigger_kind FROM rflow.workflow_runs")}
    assert kinds >= {"event", "block", "cron", "webhook", "manual", "workflow_error"}
    in_flight = await rig.value("SELECT count(*) FROM rflow.sends WHERE status = 'pending'")
    assert in_flight == len(rig.chain.pool()) > 0
    assert await rig.value("SELECT true FROM rflow.approvals WHERE status = 'pending'")
    assert await rig.value("SELECT true FROM rflow.waits WHERE status = 'open'")
    paid = set(rig.chain.payments())
    payroll = {(ALICE, 53), (ALICE, 54), (ALICE, 55)}
    refunds = {(BOB, 62), (BOB, 63)}
    assert paid & payroll == {(ALICE, 53)}
    assert paid & refunds == {(BOB, 63)}


@pytest.mark.soak
@pytest.mark.parametrize("fate", FATES)
async def test_each_run_is_finished_once_and_under_the_same_keys(pin, upgraded, fate):
    rig = upgraded
    if fate == "mined":
        rig.chain.mine()
    elif fate == "forgotten by the node":
        rig.chain.rpc("anvil_dropAllTransactions")
    left_in_pool = len(rig.chain.pool())
    await rig.start("indexer", "executor", "admin")
    # No block comes until today's send loop has met the old sends as they are.
    await until(lambda: len(rig.chain.pool()) > left_in_pool)
    await ending.finish(rig)

    assert [payment for payment, count in Counter(rig.chain.payments()).items() if count > 1] == []
    keyed_calls = {*pin.read_json("calls.json"), *step_calls(rig.sink)}
    keys_by_path = Counter(call.split()[0] for call in keyed_calls)
    assert [path for path, count in keys_by_path.items() if count > 1] == []
    today = await ending.outcome(rig)
    for part, released in pin.read_json("ending.json").items():
        assert today[part] == released, f"the {part} are not those that {pin.name} ended with"
