"""Undoing runs through rflowctl, and while executors die. Balances are read from the chain."""

import asyncio
import json

import pytest

from tests.support.chain import ALICE, HOT, SUPPLY
from tests.support.effort import only_in_soak
from tests.support.lineages import BOOK, PAY, completed
from tests.support.projects import manual
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("forks")

TELL = "{id: tell, notify: {channels: ops, message: paid}, compensate: {notify: {channels: ops, message: undone}}}"


@pytest.fixture(autouse=True)
def _refundable(rig, chain, sink):
    chain.allow_refunds()
    rig.base["notifications"] = {"channels": {"ops": {"webhook": {"url": f"{sink.url}/ops"}}}}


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


@only_in_soak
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
