"""Each repair's own effect, and its race against the service that does the opposite."""

import asyncio
from collections import Counter

import pytest

from tests.support.chain import ALICE
from tests.support.effort import IS_LONG
from tests.support.projects import PAYOUT, manual
from tests.support.waiting import until

CHECK = "{id: check, assert: {that: '${{ vars.mended }}'}}"
PAY = "{id: pay, send_transaction: <PAY_INPUT>}"
WATCHER = manual(
    "{id: note, set: {}}", "watch", trigger="{workflow_error: {workflows: '*', on: [failed, dead_letter]}}"
)
BROKEN, MENDED = {"vars": {"mended": False}}, {"vars": {"mended": True}}


async def settled(rig):
    await until(lambda: rig.value("SELECT count(*) = 0 FROM rflow.workflow_runs WHERE settled_at IS NULL"))


async def test_a_rescan_pays_only_what_was_missed_and_a_skip_is_for_good(rig, chain):
    missed = chain.orders(1, 1)["blockNumber"]
    await rig.run(PAYOUT, {"contracts": {"Emitter": {"deployments": {"main": {"start_block": missed}}}}})
    chain.orders(2, 2)
    await rig.runs_in("completed", 2)
    await rig.indexed()
    assert await rig.refusal("cursors/payout/main/set", block=missed - 2) == "BELOW_ANCHOR"
    assert await rig.refusal("cursors/payout/main/set", block=chain.head) == "ALREADY_AT_TARGET"
    assert "RESCANS" in (await rig.change("cursors/payout/main/set", block=missed - 1))["plan"]["warnings"][0]
    await rig.runs_in("completed", 3)
    assert (
        "SKIPS" in (await rig.change("cursors/payout/main/set", block=chain.head + 1))["plan"]["warnings"][0]
    )
    chain.orders(4, 1)
    chain.orders(5, 1)
    await rig.runs_in("completed", 4)
    assert sorted(chain.payments()) == [(ALICE, amount) for amount in (1, 2, 3, 5)]


async def test_a_cursor_that_is_set_during_a_fetch_keeps_the_operators_block(rig, chain, proxy):
    await rig.run(PAYOUT)
    for order in range(1, 6):
        async with proxy.holding("eth_getLogs") as held:
            block = chain.orders(order, 1)["blockNumber"]
            await held.wait()
            await rig.change("cursors/payout/main/set", block=block + 1)
        chain.mine(2)
        await rig.indexed()
    assert await rig.statuses() == []


@pytest.mark.soak
async def test_a_wait_cancelled_as_its_event_arrives_ends_one_way(rig, chain):
    races = 30 if IS_LONG else 6
    steps = "[{id: hear, wait_for: <WAIT>}, {id: pay, send_transaction: <PAY_INPUT>}]"
    await rig.run(manual(steps), WATCHER, "networks: {main: {poll_interval: 50ms}}")
    run_ids = [await rig.trigger(id=n, amount=n) for n in range(1, races + 1)]
    await rig.runs_in("waiting_event", races)
    cancelled = {}
    for n, run_id in enumerate(run_ids, start=1):
        await asyncio.to_thread(chain.message, n)
        if n % 3 == 0:
            await rig.reaches(run_id, "completed")
        elif n % 3 == 1:
            # Spreads the cancels over a poll.
            await rig.value("SELECT pg_sleep(:seconds)", seconds=0.075 * n / races)
        cancelled[n] = (await rig.post(f"waits/{run_id}/cancel", confirm=True, reason="gone")).is_success
    await settled(rig)
    assert await rig.statuses() == ["failed" if cancelled[n] else "completed" for n in cancelled]
    assert sorted(chain.payments()) == [(ALICE, n) for n in cancelled if not cancelled[n]]
    assert set(cancelled.values()) == {True, False}
    assert (await rig.get("waits"))["items"] == []


async def test_an_approval_granted_as_it_expires_ends_one_way(rig, chain):
    await rig.run(manual("{id: pay, send_transaction: <PAY_INPUT>, approval: {timeout: 1h}}"))
    for n in range(1, 21):
        await rig.trigger(amount=n)
    await rig.runs_in("waiting_approval", 20)
    granted = []
    for place, approval in enumerate((await rig.get("approvals"))["items"]):
        verbs = ["approve", "expire"][:: 1 if place % 2 else -1]
        replies = await asyncio.gather(
            *(rig.post(f"approvals/{approval['id']}/{verb}", confirm=True) for verb in verbs)
        )
        assert sorted(reply.status_code for reply in replies) == [200, 409]
        granted += [approval["call"]["args"]["amount"]] * replies[verbs.index("approve")].is_success
    await settled(rig)
    assert sorted(chain.payments()) == [(ALICE, amount) for amount in sorted(granted)]


async def test_an_approval_granted_as_the_executor_times_it_out_ends_one_way(rig, chain):
    await rig.run(manual("{id: pay, send_transaction: <PAY_INPUT>, approval: {timeout: 1h}}"))
    for n in range(1, 21):
        await rig.trigger(amount=n)
    await rig.runs_in("waiting_approval", 20)
    leasing = next(loop for loop in rig.services["executor"].loops._running if loop.name == "leasing")
    granted = []
    for place, approval in enumerate((await rig.get("approvals"))["items"]):
        # From overdue to well ahead, most of them within the time that the call takes.
        due = {"id": approval["run_id"], "seconds": (place - 1) / 500 if place < 19 else 60}
        await rig.sql(
            """WITH run AS (UPDATE rflow.workflow_runs SET due_at = now() + make_interval(secs => :seconds) WHERE id = :id)
            UPDATE rflow.approvals SET expires_at = now() + make_interval(secs => :seconds) WHERE run_id = :id""",
            **due,
        )
        leasing.nudge()
        reply = await rig.post(f"approvals/{approval['id']}/approve", confirm=True)
        assert reply.status_code in (200, 409)
        granted += [approval["call"]["args"]["amount"]] * reply.is_success
    await settled(rig)
    assert sorted(chain.payments()) == [(ALICE, amount) for amount in sorted(granted)]
    assert await rig.statuses() == ["completed" if n in granted else "dead_letter" for n in range(1, 21)]
    assert 0 < len(granted) < 20


async def test_retries_and_resets_that_race_the_executor_lose_no_run_and_pay_none_twice(rig, chain):
    project = manual(f"[{PAY}, {CHECK}]", circuit_breaker="{failure_threshold: 2, reset_timeout: 20ms}")
    await rig.apply(project, BROKEN)
    await rig.start("admin")
    run_ids, applied = [await rig.trigger(amount=n) for n in range(1, 9)], Counter()
    await rig.start("executor")

    async def repair():
        paths = ["circuits/job/reset", *(f"runs/{run_id}/retry" for run_id in run_ids)]
        for path, reply in zip(
            paths, await asyncio.gather(*(rig.post(path, confirm=True) for path in paths)), strict=True
        ):
            assert reply.status_code in (200, 409)
            applied[path.rpartition("/")[2]] += reply.is_success

    async def has_raced_enough():
        await repair()
        return applied["reset"] >= 5 and applied["retry"] >= 20

    async def is_all_done():
        await repair()
        return set(await rig.statuses()) == {"completed"}

    await until(has_raced_enough)
    await rig.apply(project, MENDED)
    await until(is_all_done)
    assert sorted(chain.payments()) == [(ALICE, n) for n in range(1, 9)]
    checks = await rig.value("SELECT count(*) FROM rflow.step_attempts WHERE step_key = 'check'")
    assert checks == len(run_ids) + applied["retry"]


@pytest.mark.soak
async def test_a_cancel_that_races_the_nonce_either_stops_the_payment_or_is_refused(rig, chain):
    await rig.run(manual(f"[{PAY}, {{id: nap, delay: 1h}}]"))
    races = 30 if IS_LONG else 6
    for n in range(1, races + 1):
        run_id = await rig.trigger(amount=n)
        await rig.value("SELECT pg_sleep(:seconds)", seconds=n % 10 / 100)  # spreads the cancels over a send
        while not (reply := await rig.post(f"runs/{run_id}/cancel", confirm=True)).is_success:
            assert reply.json()["code"] == "SEND_IN_FLIGHT"
    recorded = [
        (await rig.show(run_id))["step"].get("pay") for run_id in await rig.runs_in("cancelled", races)
    ]
    paid = [n for n, step in enumerate(recorded, start=1) if step and step["status"] == "completed"]
    assert sorted(chain.payments()) == [(ALICE, n) for n in paid]
    assert chain.nonce() == len(paid)


async def test_expiring_a_proceed_approval_warns_and_broadcasts_and_a_fail_one_never_does(rig, chain):
    rig.variables["ONCALL"] = "the-operator's-token"
    flows = [
        manual(f"{{id: pay, send_transaction: <PAY_INPUT>, approval: {{on_timeout: {mode}}}}}", mode)
        for mode in ("fail", "proceed")
    ]
    await rig.run(*flows, "config: {tokens: {oncall: {token: '${ONCALL}', roles: operator}}}")
    run_id = await rig.trigger("fail", amount=1)
    reply = await rig.change(
        f"approvals/{(await rig.pending_approval())['id']}/expire", token=rig.variables["ONCALL"]
    )
    assert (reply["plan"]["warnings"], (await rig.reaches(run_id, "dead_letter"))["error"]["kind"]) == (
        [],
        "timeout",
    )
    run_id = await rig.trigger("proceed", amount=2)
    path = f"approvals/{(await rig.pending_approval())['id']}/expire"
    assert await rig.refusal(path, token=rig.variables["ONCALL"]) == "FORBIDDEN"
    assert "BROADCAST" in (await rig.change(path))["plan"]["warnings"][0]
    await rig.reaches(run_id, "completed")
    assert chain.payments() == [(ALICE, 2)]


async def test_a_retry_goes_on_from_the_failed_step_and_fires_no_second_watcher(rig, chain):
    await rig.run(manual(f"[{PAY}, {CHECK}]"), WATCHER, BROKEN)
    run_id = await rig.trigger()
    await rig.reaches(run_id, "dead_letter")
    await rig.change(f"runs/{run_id}/retry")
    assert len((await rig.reaches(run_id, "dead_letter"))["step"]["check"]["attempts"]) == 2
    await rig.apply(manual(f"[{PAY.replace('id: pay', 'id: bonus')}, {PAY}, {CHECK}]"), WATCHER, MENDED)
    plan = (await rig.change(f"runs/{run_id}/retry"))["plan"]
    assert plan["details"] == {"recorded": ["pay"], "skipped": ["bonus"], "to_run": ["check"], "may_send": []}
    assert (await rig.reaches(run_id, "completed"))["error"] is None
    assert (len(chain.payments()), len(await rig.statuses("watch"))) == (1, 1)
    await settled(rig)
    assert (await rig.get("state", workflow="job"))["runs"] == {"completed": 1}


async def test_retrying_a_run_whose_where_raised_asks_where_again(rig, chain):
    def project(where):
        return [PAYOUT, {"workflows": {"payout": {"trigger": {"event": {"where": where}}}}}]

    await rig.run(*project("${{ trigger.args.id / 0 > 1 }}"))
    chain.orders(1, 2)
    first, _ = await rig.runs_in("dead_letter", 2)
    assert (
        await rig.refusal(f"runs/{first}/retry") == await rig.refusal(f"runs/{first}/replay") == "WRONG_STATE"
    )
    await rig.apply(*project("${{ trigger.args.id > 1 }}"))
    await rig.change("runs/retry", workflow="payout")
    await settled(rig)
    assert (await rig.statuses(), chain.payments()) == (["skipped", "completed"], [(ALICE, 2)])


async def test_a_run_that_an_operator_ends_reaches_neither_watcher_nor_breaker_nor_on_failure(rig):
    await rig.run(
        manual("{id: hear, wait_for: <WAIT>}", on_failure="halt", circuit_breaker="{failure_threshold: 1}"),
        WATCHER,
    )
    for path in ("waits/{}/cancel", "runs/{}/cancel"):
        run_id = (await rig.reaches(await rig.trigger(), "waiting_event"))["id"]
        await rig.change(path.format(run_id), reason="not coming")
        assert (await rig.show(run_id))["error"]["message"] == "not coming"
    assert (await rig.statuses(), await rig.open_incidents()) == (["failed", "cancelled"], [])


async def test_once_rejected_a_step_needs_an_explicit_yes_whatever_the_file_says(rig, chain):
    await rig.run(manual("{id: pay, send_transaction: <PAY_INPUT>, approval: {on_timeout: proceed}}"))
    run_id = await rig.trigger()
    await rig.change(f"approvals/{(await rig.pending_approval())['id']}/reject")
    await rig.reaches(run_id, "dead_letter")
    await rig.apply(manual(PAY))
    await rig.change(f"runs/{run_id}/replay")
    approval = await rig.pending_approval()
    assert (approval["on_timeout"], chain.payments()) == ("fail", [])
    await rig.change(f"approvals/{approval['id']}/approve")
    await rig.run_in("completed")
