"""Waiting runs outlive the processes that parked them."""

import pytest

from tests.support.chain import ALICE
from tests.support.effort import only_in_soak
from tests.support.projects import on_order
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("forks")


@only_in_soak
async def test_a_saga_across_two_chains_survives_a_kill_in_each_waiting_status_and_pays_once(
    rig, chain, far_chain
):
    await rig.apply(
        on_order("""
        - {id: lock, send_transaction: <PAY>}
        - id: message
          wait_for: {event: {contract: Emitter, name: Message, network: far}, match: {id: "${{ trigger.args.id }}"}, timeout: 1h}
        - {id: cool_off, delay: 1h}
        - id: release
          send_transaction:
            {network: far, signer: hot, contract: Token, function: transfer,
             args: ["${{ trigger.args.to }}", "${{ steps.message.args.amount }}"]}
          approval: {}
        """),
        "workflows: {payout: {trigger: {event: {from_block: 0}}}}",
    )
    chain.order(amount=100)
    chain.mine_on_demand(False)

    async def kill_everything_in(status):
        services = [rig.spawn(name) for name in ("indexer", "executor", "monitor", "admin")]
        await rig.runs_in(status)
        if status == "waiting_tx":
            await until(chain.pool)
        for service in services:
            service.kill()

    await kill_everything_in("waiting_tx")
    chain.mine()
    await kill_everything_in("waiting_event")
    far_chain.message(2, 1)
    far_chain.message(1, 99)
    await kill_everything_in("waiting_delay")
    await rig.skip_delays()
    await kill_everything_in("waiting_approval")
    await rig.start("executor", "admin")
    await rig.change(f"approvals/{(await rig.pending_approval())['id']}/approve")
    await rig.runs_in("completed")
    assert (chain.payments(), far_chain.payments()) == ([(ALICE, 100)], [(ALICE, 99)])
    assert (chain.nonce(), far_chain.nonce()) == (1, 1)
