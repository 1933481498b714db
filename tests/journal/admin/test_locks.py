"""What a call waits for, and what waits for it. Each test keeps a transaction open on purpose."""

import asyncio
from uuid import UUID

import pytest

from rflow_admin.changes.cancel import CancelRuns
from rflow_admin.changes.retry import RetryRuns
from rflow_engine.results import pruning
from rflow_engine.runs import following_up
from rflow_journal import accounts, lineage_notes, runs, workflows
from rflow_journal.base import now
from tests.support.chain import HOT
from tests.support.lineages import call, plan_of
from tests.support.locks import Stall, held_open, someone_waits
from tests.support.projects import DECLARED_CHAIN, manual, merge
from tests.support.rig import TOKEN
from tests.support.waiting import until

NOTE = "{id: note, set: {}}"
FAILS = manual("{id: check, assert: {that: '${{ vars.is_mended }}'}}")
HOOK = manual(NOTE, "hook", trigger="{webhook: {secret: '${RFLOW_TOKEN}', scheme: bearer}}")
PROJECT = merge({}, FAILS, HOOK, manual(NOTE, "other"), DECLARED_CHAIN, {"vars": {"is_mended": False}})


@pytest.fixture
async def dead_letters(rig):
    """Three of them, with only admin running."""
    await rig.apply(PROJECT)
    await rig.start("admin", "executor")
    for _ in range(3):
        await rig.trigger()
    found = await rig.runs_in("dead_letter", 3)
    await rig.stop("executor")
    return found


async def deliver(rig, key):
    headers = {"Authorization": f"Bearer {TOKEN}", "Idempotency-Key": key}
    reply = await rig.api.post(f"{rig.urls['admin']}/hooks/hook", json={}, headers=headers)
    assert reply.status_code == 202, reply.text
    return reply.json()


async def activity(rig, workflow="job"):
    return next(
        each["activity"] for each in (await rig.get("status"))["workflows"] if each["name"] == workflow
    )


async def test_no_change_waits_for_a_vacuum(rig, dead_letters):
    tables = await rig.value(
        "SELECT string_agg('rflow.' || tablename, ', ') FROM pg_tables WHERE schemaname = 'rflow'"
    )
    async with held_open(rig, f"LOCK TABLE {tables} IN SHARE UPDATE EXCLUSIVE MODE"):
        await rig.trigger("other")
        for path in ("signers/hot/freeze", "workflows/job/pause", f"runs/{dead_letters[0]}/retry"):
            await rig.change(path)
        await rig.change("runs/dismiss", workflow="job")
    assert await activity(rig) == {"queued": 1, "failed": 2}


async def test_only_a_change_of_the_workflow_itself_waits_for_its_lock_and_not_for_ever(
    rig, dead_letters, monkeypatch
):
    monkeypatch.setattr("rflow_admin.queues._PATIENCE", 0.5)
    async with held_open(rig, lambda db: workflows.lock(db, ["job", "hook"])):
        await rig.trigger()
        await deliver(rig, "one")
        for path in (f"runs/{dead_letters[0]}/retry", "workflows/other/pause", "signers/hot/freeze"):
            await rig.change(path)
        assert await activity(rig) == {"queued": 2, "dead_letter": 2}
        reply = await rig.post("workflows/job/pause", confirm=True)
    assert (reply.status_code, reply.headers["retry-after"]) == (503, "5")
    assert await rig.value("SELECT count(*) FROM rflow.operator_audit WHERE action = 'workflow.pause'") == 1


async def test_a_plan_waits_for_nobody_and_holds_up_nobody(rig, dead_letters, monkeypatch):
    async with held_open(
        rig, "LOCK TABLE rflow.workflows, rflow.workflow_runs, rflow.lanes IN EXCLUSIVE MODE"
    ):
        for path in (f"runs/{dead_letters[0]}/retry", "workflows/job/pause", "signers/hot/freeze"):
            assert (await rig.post(path)).status_code == 200
        assert (await rig.apply(PROJECT, {"vars": {"more": 1}}, dry_run=True)).changes

    stall = Stall(monkeypatch, RetryRuns, "_sort")
    planning = asyncio.create_task(rig.post("runs/retry", workflow="job"))
    await stall.reached.wait()
    await rig.change(f"runs/{dead_letters[0]}/dismiss")
    await rig.apply(PROJECT, {"vars": {"more": 1}})
    stall.go_on.set()
    assert (await planning).status_code == 200


async def test_a_bulk_change_holds_up_no_stop_trigger_or_run_and_still_wins(rig, dead_letters, monkeypatch):
    await rig.sql("CREATE TABLE levels (action text, level text)")
    await rig.sql("""CREATE FUNCTION note_level() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN INSERT INTO levels VALUES (NEW.action, current_setting('transaction_isolation')); RETURN NEW; END $$""")
    await rig.sql(
        "CREATE TRIGGER noted AFTER INSERT ON rflow.operator_audit FOR EACH ROW EXECUTE FUNCTION note_level()"
    )
    await rig.start("executor")
    stall = Stall(monkeypatch, RetryRuns, "apply_to")
    retrying = asyncio.create_task(rig.change("runs/retry", workflow="job"))
    await stall.reached.wait()

    await rig.reaches(await rig.trigger("other"), "completed")
    await rig.reaches(await rig.trigger(), "dead_letter")
    await deliver(rig, "one")
    await rig.change("workflows/job/pause")
    await rig.change("signers/hot/freeze")
    await rig.get("runs")
    stall.go_on.set()

    count = (await retrying)["result"]["count"]
    assert count >= 3
    assert await activity(rig) == {"queued": count} | ({"dead_letter": 1} if count == 3 else {})
    assert await rig.sql("SELECT DISTINCT level FROM levels") == [("serializable",)]


async def test_an_executor_goes_on_with_other_runs_while_a_bulk_cancel_holds_one_of_its_own(
    rig, sink, monkeypatch
):
    sink.hold("/slow", answer := asyncio.Event())
    await rig.apply(manual(f"[{call('slow')}, {call('after')}]"), manual(NOTE, "other"))
    await rig.start("admin", "executor")
    run_id = await rig.trigger()
    await until(lambda: sink.at("/slow"))
    stall = Stall(monkeypatch, CancelRuns, "apply_to")
    cancelling = asyncio.create_task(rig.change("runs/cancel", workflow="job"))
    await stall.reached.wait()
    answer.set()
    await rig.trigger("other")
    await rig.runs_in("completed")
    stall.go_on.set()
    await cancelling
    await until(lambda: not rig.services["executor"]._pool._held)
    assert ((await rig.show(run_id))["status"], sink.at("/after")) == ("cancelled", [])


async def test_a_repair_wins_against_a_service_that_never_lets_go_of_its_run(rig, dead_letters):
    async def rewrite_for_ever():
        async def rewrite(db):
            await runs.lock_unread(db, [UUID(dead_letters[0])])
            await db.exec_driver_sql("SELECT pg_sleep(0.02)")

        while not is_over.is_set():
            await rig.database.transact(rewrite)

    is_over = asyncio.Event()
    rivals = asyncio.gather(rewrite_for_ever(), rewrite_for_ever())
    await someone_waits(rig)
    try:
        await rig.change(f"runs/{dead_letters[0]}/retry")
    finally:
        is_over.set()
        await rivals
    assert await activity(rig) == {"queued": 1, "dead_letter": 2}


@pytest.mark.parametrize("path", ["runs/{}/retry", "runs/retry"])
async def test_a_repair_that_waited_sees_what_was_written_meanwhile(rig, dead_letters, path):
    async def flag(db):
        await runs.lock_lineages(db, list(map(UUID, dead_letters)))
        for run_id in dead_letters:
            await lineage_notes.flag(db, UUID(run_id), "its cause is gone", stops_lineage=True)

    fields = {"workflow": "job"} if path == "runs/retry" else {}
    async with held_open(rig, flag):
        retrying = asyncio.create_task(rig.refusal(path.format(dead_letters[0]), **fields))
        await someone_waits(rig)
    assert await retrying == "WRONG_STATE"


async def test_retention_spares_a_run_that_is_retried_as_it_prunes(rig, dead_letters, monkeypatch):
    await rig.change(f"runs/{dead_letters[0]}/dismiss")
    stall = Stall(monkeypatch, RetryRuns, "apply_to")
    retrying = asyncio.create_task(rig.change("runs/retry", status="failed"))
    await stall.reached.wait()

    async def prune(db):
        return await pruning.prune(db, "job", await now(db), 10)

    retention = asyncio.create_task(rig.database.transact(prune))
    await someone_waits(rig)
    stall.go_on.set()
    await asyncio.gather(retrying, retention)
    assert await rig.value("SELECT count(*) FROM rflow.workflow_runs WHERE pruned") == 0


async def test_a_freeze_answers_only_after_a_first_nonce_that_is_being_taken(rig, dead_letters):
    async with held_open(rig, lambda db: accounts.lock(db, 31337, HOT)):
        freezing = asyncio.create_task(rig.change("signers/hot/freeze"))
        await someone_waits(rig)
        assert not freezing.done()
    await freezing
    assert HOT in await rig.database.transact(accounts.frozen)


async def test_the_stop_gets_through_when_other_calls_fill_every_queue(rig, dead_letters):
    async with held_open(rig, "LOCK TABLE rflow.workflow_runs IN ACCESS EXCLUSIVE MODE"):
        stuck = asyncio.gather(
            *(rig.get("runs") for _ in range(12)), *(rig.trigger("other") for _ in range(12))
        )
        await someone_waits(rig)
        await rig.change("signers/hot/freeze")
        await rig.change("workflows/job/pause")
        assert not stuck.done()
    await stuck


async def test_one_key_sent_by_many_at_once_starts_one_run(rig):
    await rig.apply(PROJECT)
    await rig.start("admin")
    by_hand = await asyncio.gather(*(rig.change("workflows/job/trigger", key="k") for _ in range(8)))
    hooks = await asyncio.gather(*(deliver(rig, "k") for _ in range(8)))
    for results in ([reply["result"] for reply in by_hand], hooks):
        assert len({result["run_ids"][0] for result in results}) == 1
        assert [result["duplicate"] for result in results].count(False) == 1


@pytest.mark.parametrize(
    ("rule", "losers"), [("queue", "queued"), ("skip", "skipped"), ("supersede", "superseded")]
)
async def test_triggers_that_come_together_keep_to_the_concurrency_limit(rig, rule, losers):
    await rig.apply(manual(NOTE, concurrency={"key": "all", "limit": 2, "on_conflict": rule}))
    await rig.start("admin")
    await asyncio.gather(*(rig.trigger() for _ in range(10)))
    await following_up.catch_up(rig.database, ["job"])
    assert await rig.value("SELECT count(*) FROM rflow.workflow_runs WHERE due_at IS NOT NULL") == 2
    assert sorted(await rig.statuses()) == ["queued"] * 2 + [losers] * 8


async def test_an_executor_does_what_a_change_left_when_admin_did_not_get_to_it(rig):
    await rig.apply(manual(NOTE, concurrency={"key": "all"}))
    await rig.start("admin")
    first = await rig.trigger()
    async with held_open(rig, lambda db: workflows.lock(db, ["job"])):
        second = await rig.trigger()
        await rig.change(f"runs/{first}/cancel")
    await rig.start("executor")
    await rig.reaches(second, "completed")
    await until(lambda: rig.value("SELECT count(*) = 0 FROM rflow.tally_changes"))
    assert await activity(rig) == {"cancelled": 1, "completed": 1}


async def test_a_bulk_plan_goes_stale_when_the_file_changes(rig, dead_letters):
    plan = await plan_of(rig, "runs/retry", workflow="job")
    await rig.apply(merge(PROJECT, {"vars": {"is_mended": True}}))
    reply = await rig.post("runs/retry", confirm=True, plan_id=plan["id"], workflow="job")
    assert reply.status_code == 409
