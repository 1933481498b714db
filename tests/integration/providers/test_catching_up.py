"""An indexer that is far behind a chain which does not wait for it."""

from rflow_indexer.chain.head_feed import HeadFeed
from tests.support.chain import ALICE
from tests.support.projects import PAYOUT


async def test_a_backfill_reaches_the_head_though_a_block_becomes_final_at_every_look(
    rig, chain, monkeypatch
):
    await rig.apply(PAYOUT, {"workflows": {"payout": {"trigger": {"event": {"from_block": chain.head}}}}})
    chain.mine(600)
    look, looks = HeadFeed.head, []

    async def after_a_new_block(feed):
        chain.mine(1)
        looks.append(await look(feed))
        return looks[-1]

    monkeypatch.setattr(HeadFeed, "head", after_a_new_block)
    chain.order(to=ALICE)
    await rig.start("indexer")
    await rig.runs_in("queued")
    assert len(looks) < 200  # after 256, the order itself would be final
