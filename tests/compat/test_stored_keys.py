"""Today's code derives each stored key as the release did, so what the release has handled stays handled.

The keys of unfinished runs (items, compensations, approved calls and open waits) are held by test_journal.py.
"""

import pytest

from tests.compat.journal.deployment import SERVICES, deliver, step_calls, trigger
from tests.compat.journal.scenario import rewind_clock
from tests.compat.pins import parse_lines
from tests.support.chain import ALICE, BOB
from tests.support.projects import merge, parse
from tests.support.waiting import until


async def run_of(rig, workflow, status):
    """The id of the workflow's oldest run with that status."""
    return (await rig.runs_in(status, workflow=workflow))[0]


async def test_a_rescan_claims_no_log_block_or_time_again(upgraded):
    rig = upgraded
    before = set(await rig.sql("SELECT id FROM rflow.workflow_runs"))
    times = (
        "SELECT min(triggered_at), max(triggered_at) FROM rflow.workflow_runs WHERE workflow_name = 'clock'"
    )
    ((first_time, last_time),) = await rig.sql(times)
    await rig.start("admin")
    for (workflow,) in await rig.sql("SELECT workflow_name FROM rflow.cursors"):
        await rig.change(f"cursors/{workflow}/main/set", block=0)
    await rewind_clock(rig, first_time)
    await rig.start("indexer")
    await rig.indexed()
    await until(lambda: rig.value("SELECT read_until > :last FROM rflow.schedules", last=last_time))

    # The clock has gone on since the release stopped, and its later times are rightly new.
    claimed = "SELECT id FROM rflow.workflow_runs WHERE workflow_name <> 'clock' OR triggered_at <= :last"
    assert set(await rig.sql(claimed, last=last_time)) == before


async def test_a_repeated_request_finds_the_runs_that_it_started(pin, upgraded):
    await upgraded.start("admin")
    requests = parse_lines(pin.read("requests.jsonl"))
    assert requests
    for request in requests:
        if "body" in request:
            reply = await deliver(upgraded, request["workflow"], request["body"], request["headers"])
        else:
            reply = await trigger(upgraded, request["workflow"], request["key"], **request["input"])
        assert (reply["duplicate"], reply["run_ids"]) == (True, request["run_ids"]), request


async def test_a_new_run_gets_the_same_matrix_keys_and_meets_an_old_run_under_its_concurrency_key(upgraded):
    rig = upgraded
    await rig.start("admin")
    await trigger(rig, "regions", "anew")
    keys = [run["trigger_key"] for run in (await rig.get("runs", workflow="regions"))["items"]]
    assert {key for key in keys if "anew" in key} == {
        key.replace("regions", "anew") for key in keys if "regions" in key
    }

    (rival,) = (await trigger(rig, "first_only", "rival", account=ALICE.lower(), amount=101))["run_ids"]
    (other,) = (await trigger(rig, "first_only", "other", account=BOB, amount=102))["run_ids"]
    assert [(await rig.show(run_id))["status"] for run_id in (rival, other)] == ["skipped", "queued"]
    holder = await run_of(rig, "last_only", "waiting_delay")
    await trigger(rig, "last_only", "newer", amount=103)
    assert (await rig.show(holder))["status"] == "superseded"


async def test_a_cooling_step_is_still_skipped(upgraded):
    rig = upgraded
    rig.chain.mine_on_demand(True)
    await rig.start("executor", "admin")
    (run_id,) = (await trigger(rig, "drip", "again", account=ALICE, amount=101, amounts=[14, 102]))["run_ids"]
    await rig.reaches(run_id, "completed")
    # Only item 102 is new. Item 14 was paid by the release.
    assert [amount for _, amount in rig.chain.payments() if amount in (14, 101, 102)] == [14, 102]


async def test_a_replay_calls_each_item_under_its_first_idempotency_key(pin, upgraded):
    rig = upgraded
    await rig.start("executor", "admin")
    await rig.change(f"runs/{await run_of(rig, 'report', 'completed')}/replay")
    await rig.runs_in("completed", 2, "report")
    first = [call for call in pin.read_json("calls.json") if call.startswith("/report/")]
    again = [call for call in step_calls(rig.sink) if call.startswith("/report/")]
    assert again == first != []


async def test_a_failure_that_was_paged_is_not_paged_again_but_its_failed_rollback_is(upgraded):
    rig = upgraded
    pages = "SELECT trigger_key FROM rflow.workflow_runs WHERE workflow_name = 'pager' AND strpos(trigger::text, :id) > 0 ORDER BY seq"
    run_id = await run_of(rig, "job", "dead_letter")
    earlier_id = await run_of(rig, "job", "rollback_failed")
    rig.sink.answer("/job/21/check", 400)
    rig.sink.answer("/job/21/close", 400)
    await rig.start("executor", "admin")
    await rig.change(f"runs/{run_id}/retry")
    await rig.reaches(run_id, "dead_letter")
    await rig.change(f"runs/{run_id}/rollback", reason="user_request")
    await rig.reaches(run_id, "rollback_failed")
    # The release took another run down the same road, and paged twice for it.
    expected = [(key.replace(earlier_id, run_id),) for (key,) in await rig.sql(pages, id=earlier_id)]
    assert await rig.sql(pages, id=run_id) == expected != []


async def test_a_new_wait_shares_the_old_shape_and_leaves_a_claimed_log_alone(upgraded):
    rig = upgraded
    run_id = await run_of(rig, "bridge", "waiting_delay")
    await rig.start("indexer", "executor", "admin")
    await rig.change(f"delays/{run_id}/wake")
    looked_back = "SELECT status FROM rflow.waits WHERE run_id = :id AND (joined OR status <> 'open')"
    assert await until(lambda: rig.value(looked_back, id=run_id)) == "open"
    assert await rig.value("SELECT count(DISTINCT shape) FROM rflow.waits") == 1


async def test_a_factorys_children_are_found_under_their_old_key(upgraded):
    rig = upgraded
    children = "SELECT factory, address FROM rflow.factory_children"
    before = await rig.sql(children)
    rig.chain.mine_on_demand(True)
    rig.chain.send(rig.chain.protocol.functions.withdraw(0, ALICE, 101))
    await rig.start("indexer")
    await rig.runs_in("queued", workflow="withdrawal")
    assert await rig.sql(children) == before


async def test_logs_that_are_mined_again_unchanged_halt_and_orphan_nothing(upgraded):
    rig = upgraded
    chain = rig.chain
    runs = "SELECT id, status, life FROM rflow.workflow_runs WHERE trigger_kind = 'event' ORDER BY seq"
    before = await rig.sql(runs)
    first = await rig.value("SELECT min(block_number) FROM rflow.anchors")
    old_hash = await rig.value(
        "SELECT block_hash FROM rflow.anchors WHERE block_number = :first", first=first
    )
    blocks = chain.record["blocks"][first:]
    chain.rpc("anvil_dropAllTransactions")
    chain.reorg(
        len(blocks), *((raw, index) for index, block in enumerate(blocks) for raw in block["transactions"])
    )
    await rig.start("indexer")
    await until(
        lambda: rig.value(
            "SELECT hash <> :old FROM rflow.blocks WHERE number = :first", old=old_hash, first=first
        )
    )
    assert await rig.sql("SELECT name FROM rflow.workflows WHERE paused_by_halt") == []
    await rig.indexed()
    assert await rig.sql(runs) == before


async def test_the_same_file_changes_nothing_and_a_copy_of_a_workflow_may_not_repeat_its_history(
    pin, upgraded
):
    rig = upgraded
    rig.base = parse(pin.read("rflow.yaml"))
    assert (await rig.apply(dry_run=True)).changes == []
    for name in ("payout", "withdrawal"):
        copy = merge(rig.base["workflows"][name], "trigger: {event: {from_block: 1}}")
        with pytest.raises(Exception, match=f"{name} has handled the same event"):
            await rig.apply({"workflows": {"copy": copy}}, dry_run=True)


async def test_services_take_over_the_old_leases_and_the_open_incident(upgraded):
    """A lease under a new name would let an old and a new replica both lead."""
    rig = upgraded
    low_balance = "SELECT id, resolved_at FROM rflow.liveness_events WHERE kind = 'balance'"
    incidents = await rig.sql(low_balance)
    names = await rig.value("SELECT array_agg(name) FROM rflow.leases")
    await rig.start(*SERVICES)
    lapsed = "SELECT count(*) = 0 FROM rflow.leases WHERE name = ANY(:names) AND expires_at < now()"
    await until(lambda: rig.value(lapsed, names=names), f"each of the leases {names} to be taken")
    # This opens an incident of its own, which shows that the monitor has made a round.
    await rig.change("signers/hot/freeze", reason="a drill")
    await rig.incident("__frozen:hot")
    assert await rig.sql(low_balance) == incidents != []
