"""A `where` that outlasts a tick holds up only what it belongs to."""

import pytest

from rflow_engine.triggers import judging
from rflow_indexer.waits import matching
from tests.support.chain import ALICE
from tests.support.locks import Stall
from tests.support.projects import PAYOUT, manual, on_order
from tests.support.waiting import until

PICKY = on_order(
    "{id: note, set: {}}",
    "picky",
    trigger="{event: {contract: Emitter, name: Order, network: main, where: '${{ trigger.args.amount > 5 }}'}}",
)


@pytest.fixture(autouse=True)
def _behind_at_once(monkeypatch):
    monkeypatch.setattr("rflow_indexer.chain.slow_work._BEHIND_AFTER", 0)


async def says(rig, words):
    return any(words in reason for reason in (await rig.get("status"))["reasons"])


async def test_others_are_paid_meanwhile_and_status_names_the_cause(rig, chain, monkeypatch):
    stall = Stall(monkeypatch, judging, "judge_ahead")
    await rig.run(PAYOUT, PICKY)
    chain.order(amount=7)
    await stall.reached.wait()
    chain.order(amount=1)
    await rig.runs_in("completed", 2, "payout")
    await until(lambda: says(rig, "behind with the trigger of picky on main: evaluating `where`"))
    assert await rig.statuses("picky") == []
    stall.go_on.set()
    await rig.indexed()
    assert (len(await rig.statuses("picky")), chain.payments()) == (1, [(ALICE, 7), (ALICE, 1)])


async def test_what_was_judged_before_a_reorg_is_not_claimed_after_it(rig, chain, monkeypatch):
    stall = Stall(monkeypatch, judging, "judge_ahead")
    await rig.run(PICKY)
    chain.order(amount=7)
    await stall.reached.wait()
    chain.reorg(1)
    await until(lambda: rig.value("SELECT reorgs FROM rflow.networks"))
    stall.go_on.set()
    await rig.indexed()
    assert await rig.statuses() == []


async def test_a_log_goes_to_the_next_wait_if_its_own_is_cancelled_while_it_is_matched(
    rig, chain, monkeypatch
):
    await rig.run(manual("{id: hear, wait_for: <WAIT>}"))
    first = await rig.trigger()
    second = await rig.trigger()
    await until(lambda: rig.value("SELECT count(*) = 2 FROM rflow.waits WHERE joined"))
    await rig.stop("indexer")
    stall = Stall(monkeypatch, matching, "match")
    chain.message()
    await rig.start("indexer")
    await stall.reached.wait()
    await rig.change(f"runs/{first}/cancel")
    stall.go_on.set()
    await rig.reaches(second, "completed")
