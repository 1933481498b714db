"""Notifications that never arrive."""

from tests.support.projects import PAYOUT


async def test_work_goes_on_while_no_notification_arrives(rig, chain):
    await rig.run(PAYOUT)
    for service in rig.services.values():
        service._listener.cancel()
    chain.orders(1, 3)
    await rig.runs_in("completed", 3)
    assert len(chain.payments()) == 3
