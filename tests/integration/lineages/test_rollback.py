"""Undoing runs. Balances are read from the chain."""

import asyncio
import json

import pytest

from tests.support.chain import ALICE, HOT, SUPPLY
from tests.support.projects import manual
from tests.support.waiting import until

BOOK = "{id: book, http_call: {url: '${{ vars.sink }}/book', body: {}}, compensate: {http_call: {method: DELETE, url: '${{ vars.sink }}/book/${{ steps.book.body.id }}'}}}"
PAY = "{id: pay, send_transaction: <PAY_INPUT>, compensate: {send_transaction: <REFUND>}}"
BARE_PAY = "{id: pay, send_transaction: <PAY_INPUT>}"
TELL = "{id: tell, notify: {channels: ops, message: paid}, compensate: {notify: {channels: ops, message: undone}}}"
FAIL = "{id: check, assert: {that: false, message: broken}}"


def watcher(word):
    return manual(
        "{id: note, set: {}}", f"on-{word}", trigger=f"{{workflow_error: {{workflows: job, on: {word}}}}}"
    )


@pytest.fixture(autouse=True)
def _refundable(rig, chain, sink):
    chain.allow_refunds()
    rig.base["notifications"] = {"channels": {"ops": {"webhook": {"url": f"{sink.url}/ops"}}}}


async def completed(rig, **input):
    return (await rig.reaches(await rig.trigger(**input), "completed"))["id"]


async def test_book_pay_notify_is_undone_last_first_even_while_paused(rig, chain, sink):
    await rig.run(manual(f"[{BOOK}, {PAY}, {TELL}]"))
    run_id = await completed(rig, amount=7)
    await rig.change("workflows/job/pause")
    done = await rig.command(
        "rflowctl",
        "runs",
        "rollback",
        run_id,
        "--reason",
        "fraud_detected",
        "--metadata",
        '{"case": 12}',
        "--yes",
        "--json",
    )
    reply = json.loads(done.stdout)
    assert reply["plan"]["details"]["compensate"] == ["tell", "pay", "book"]
    assert (
        reply["result"]["status"],
        reply["result"]["checkpoint_restored"],
        bool(reply["result"]["reversed_at"]),
    ) == ("rolled_back", True, True)
    assert (chain.balance(ALICE), chain.balance(HOT), chain.refunds()) == (0, SUPPLY, [(ALICE, 7)])
    assert [(received.method, received.path) for received in sink.received[2:]] == [
        ("POST", "/ops"),
        ("DELETE", "/book/1"),
    ]
    (entry,) = (await rig.get(f"runs/{run_id}/rollback-log"))["items"]
    assert (entry["reason"], entry["metadata"], entry["actor"]) == ("fraud_detected", {"case": 12}, "admin")
    assert [(undo["step_id"], undo["outcome"]) for undo in entry["compensations"]] == [
        (step, "completed") for step in ("tell", "pay", "book")
    ]
    assert "pay/undo" in (await rig.command("rflowctl", "runs", "rollback-log", run_id)).stdout
    assert {await rig.refusal(f"runs/{run_id}/{verb}") for verb in ("rollback", "retry", "replay")} == {
        "WRONG_STATE"
    }


async def test_each_refund_is_mined_once_with_executors_killed_at_every_point(rig, chain, sink):
    await rig.run(manual(f"[{BOOK}, {PAY}, {PAY.replace('id: pay', 'id: again')}]"))
    run_id = await completed(rig, amount=7)
    await rig.stop("executor")
    await rig.change(f"runs/{run_id}/rollback")
    for point in (
        "send.after_nonce",
        "send.after_signing",
        "send.after_broadcast",
        "steps.before_commit",
        "send.after_broadcast",
    ):
        assert await rig.spawn("executor", RFLOW_FAULT=point, RFLOW_LEASE="1s").exit_code() == -9
    sink.hold("/book/1", release := asyncio.Event())
    caller = rig.spawn("executor", RFLOW_LEASE="1s")
    await until(lambda: sink.at("/book/1"))
    caller.kill()
    release.set()
    await rig.start("executor")
    await rig.reaches(run_id, "rolled_back")
    assert (chain.refunds(), chain.nonce(), chain.balance(ALICE)) == ([(ALICE, 7)] * 2, 4, 0)
    assert len({received.headers["Idempotency-Key"] for received in sink.at("/book/1")}) == 1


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


async def test_a_compensation_uses_the_revision_that_its_step_ran_with(rig, sink):
    def project(path, word):
        undo = f"[{{id: word, set: {{it: '${{{{ vars.word }}}}'}}}}, {{id: call, http_call: {{url: '${{{{ vars.sink }}}}/{path}/${{{{ steps.word.it }}}}'}}}}]"
        return manual(f"{{id: note, set: {{}}, compensate: {undo}}}"), {"vars": {"word": word}}

    await rig.run(*project("old", "then"))
    run_id = await completed(rig)
    await rig.apply(*project("new", "today"))
    await rig.change(f"runs/{run_id}/rollback", wait=30)
    assert [received.path for received in sink.received] == ["/old/then"]


@pytest.mark.parametrize(
    ("window", "is_open"), [("30m", False), ("never", False), ("2h", True), ("unlimited", True)]
)
async def test_the_window_counts_from_when_the_run_settled(rig, window, is_open):
    await rig.run(manual(BOOK, rollback_window=window))
    run_id = await completed(rig)
    await rig.sql("UPDATE rflow.workflow_runs SET settled_at = settled_at - interval '1 hour'")
    assert (await rig.post(f"runs/{run_id}/rollback")).json().get("code") == (
        None if is_open else "ROLLBACK_WINDOW_EXPIRED"
    )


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
