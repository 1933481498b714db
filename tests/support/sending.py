"""Ways to bring sends into a known state."""

from tests.support.projects import PAYOUT
from tests.support.waiting import until


async def in_flight(rig, project=PAYOUT, *overlays, count=1):
    """Leaves that many sends in the node's pool, with mining off."""
    await rig.run(project, *overlays)
    rig.chain.mine_on_demand(False)
    rig.chain.orders(1, count)
    rig.chain.mine()
    await until(lambda: len(rig.chain.pool()) == count)


async def age_attempts(rig):
    await rig.sql("UPDATE rflow.send_attempts SET created_at = created_at - interval '1 hour'")


async def waiting_for(rig, text):
    await until(
        lambda: rig.value(
            "SELECT true FROM rflow.sends WHERE strpos(waiting_for::text, :text) > 0", text=text
        )
    )
