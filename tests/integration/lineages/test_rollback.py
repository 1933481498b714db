"""Undoing runs. Balances are read from the chain."""

import asyncio

import pytest

from tests.support.chain import ALICE
from tests.support.lineages import BOOK, PAY, completed
from tests.support.projects import manual
from tests.support.waiting import until

BARE_PAY = "{id: pay, send_transaction: <PAY_INPUT>}"
FAIL = "{id: check, assert: {that: false, message: broken}}"


def watcher(word):
    return manual(
        "{id: note, set: {}}", f"on-{word}", trigger=f"{{workflow_error: {{workflows: job, on: {word}}}}}"
    )


@pytest.fixture(autouse=True)
def _refundable(rig, chain, sink):
    chain.allow_refunds()
    rig.base["notifications"] = {"channels": {"ops": {"webhook": {"url": f"{sink.url}/ops"}}}}


async def test_a_failed_compensation_stops_fires_watchers_and_resumes_there_whatever_the_window(
    rig, chain, sink
):
    await rig.run(manual(f"[{BOOK}, {PAY}]"), watcher("dead_letter"))
    run_id = await completed(rig)
    sink.answer("/book/1", 400, 204)
    result = (await rig.change(f"runs/{run_id}/rollback", wait=30))["result"]
    assert (result["status"], result["checkpoint_restored"], result["reversed_at"]) == (
        "rollback_failed",
        False,
        None,
    )
    assert (await rig.run_in("completed", "on-dead_letter"))["trigger"]["failed"][
        "status"
    ] == "rollback_failed"
    await rig.sql("UPDATE rflow.workflow_runs SET settled_at = settled_at - interval '1 day'")
    reply = await rig.change(f"runs/{run_id}/rollback", wait=30)
    assert (reply["plan"]["details"]["compensate"], reply["result"]["checkpoint_restored"]) == (
        ["book"],
        True,
    )
    log = (await rig.get(f"runs/{run_id}/rollback-log"))["items"]
    assert [[undo["outcome"] for undo in entry["compensations"]] for entry in log] == [
        ["completed"],
        ["completed", "failed"],
    ]
    assert len(chain.refunds()) == 1


async def test_what_cannot_be_undone_needs_allow_partial(rig, chain, sink):
    lost = "{id: lost, http_call: {url: '${{ vars.sink }}/lost', body: {}}, retry: {attempts: 1}}"
    harmless = "{id: gift, send_transaction: <PAY_INPUT>, compensate: none}"
    sink.answer("/lost", 504)
    await rig.run(manual(f"[{BOOK}, {harmless}, {BARE_PAY}, {lost}]"))
    run_id = (await rig.reaches(await rig.trigger(), "dead_letter"))["id"]
    assert await rig.refusal(f"runs/{run_id}/rollback") == "IRREVERSIBLE_STEP"
    reply = await rig.change(f"runs/{run_id}/rollback", allow_partial=True, wait=30)
    assert reply["plan"]["details"] == {"compensate": ["book"], "irreversible": ["pay", "lost"]}
    assert (reply["result"]["status"], reply["result"]["checkpoint_restored"]) == ("rolled_back", False)


async def test_on_failure_rollback_undoes_and_counts_as_failed(rig, chain):
    await rig.run(
        manual(f"[{PAY}, {FAIL}]", on_failure="rollback", circuit_breaker="{}"),
        watcher("failed"),
        watcher("dead_letter"),
    )
    run = await rig.reaches(await rig.trigger(), "rolled_back")
    assert (run["error"]["message"], chain.refunds(), (await rig.get("circuits/job"))["failures"]) == (
        "broken",
        [(ALICE, 1)],
        1,
    )
    assert (len(await rig.statuses("on-failed")), await rig.statuses("on-dead_letter")) == (1, [])


async def test_an_automatic_rollback_that_cannot_be_whole_compensates_nothing(rig, sink):
    await rig.run(manual(f"[{BOOK}, {BARE_PAY}, {FAIL}]", on_failure="rollback"))
    run = await rig.reaches(await rig.trigger(), "dead_letter")
    assert (run["error"]["kind"], len(sink.received)) == ("irreversible", 1)
    await rig.apply(manual(f"[{BOOK}, {BARE_PAY}]"))
    await rig.change(f"runs/{run['id']}/retry")
    await rig.reaches(run["id"], "completed")


async def test_a_refund_waits_until_a_reverted_send_is_void(rig, chain):
    gate = "{id: gate, send_transaction: {network: main, signer: hot, contract: Gate, function: pass, args: [1, x]}}"
    await rig.run(manual(f"[{PAY}, {{id: nap, delay: 1h}}, {gate}]", on_failure="rollback"))
    run_id = (await rig.reaches(await rig.trigger(), "waiting_delay"))["id"]
    chain.mine_on_demand(False)
    await rig.skip_delays()
    await until(chain.pool)
    chain.shut_gate(True)
    chain.mine()
    await until(
        lambda: rig.value("SELECT status = 'rolling_back' AND due_at IS NULL FROM rflow.workflow_runs")
    )
    assert await rig.value("SELECT count(*) FROM rflow.sends") == 2
    chain.mine_on_demand(True)
    chain.mine(2)
    await rig.reaches(run_id, "rolled_back")
    assert chain.balance(ALICE) == 0


async def test_of_a_rollback_and_a_replay_that_race_one_wins(rig, chain):
    await rig.run(manual(PAY))
    undone = []
    for n in range(1, 11):
        run_id, verbs = await completed(rig, amount=n), ["rollback", "replay"][:: 1 if n % 2 else -1]
        replies = await asyncio.gather(*(rig.post(f"runs/{run_id}/{verb}", confirm=True) for verb in verbs))
        assert sorted(reply.status_code for reply in replies) == [200, 409]
        undone += [(ALICE, n)] * replies[verbs.index("rollback")].is_success
    await until(lambda: rig.value("SELECT count(*) = 0 FROM rflow.workflow_runs WHERE settled_at IS NULL"))
    assert (len(chain.payments()), sorted(chain.refunds())) == (10, undone)
