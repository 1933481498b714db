"""A budget holds while executors freeze."""

import pytest

from tests.support.projects import PAYOUT

pytestmark = pytest.mark.usefixtures("forks")


async def test_executors_that_freeze_on_either_side_of_taking_nonces_share_one_budget(rig, chain):
    await rig.apply(PAYOUT, "signers: {hot: {policy: {budgets: {token: Token, amount: 1000, per: 24h}}}}")
    await rig.start("indexer")
    frozen = []
    for point, first, count in (("after", 100, 3), ("before", 103, 12)):
        chain.orders(first, count)
        frozen.append(rig.spawn("executor", RFLOW_FAULT=f"send.{point}_nonce:STOP"))
        await frozen[-1].until_frozen()
    assert 0 < await rig.value("SELECT sum(amount) FROM rflow.sends WHERE nonce >= 0") < 1000
    await rig.start("executor", RFLOW_LEASE="2s")
    await rig.runs_in("dead_letter", 6)
    for executor in frozen:
        executor.signal("CONT")
    chain.orders(115, 5)
    await rig.runs_in("dead_letter", 11)
    await rig.runs_in("completed", 9)
    for executor in frozen:
        executor.signal("TERM")
        assert await executor.exit_code() == 0
    assert (900 < sum(amount for _, amount in chain.payments()) <= 1000, chain.nonce()) == (True, 9)
