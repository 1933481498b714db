from tests.support.chain import ALICE
from tests.support.projects import manual, on_order, passing
from tests.support.waiting import until

# The emitter's own is the first, and the last is the one that the first release would have taken.
ABI = [
    "event Order(uint256 indexed id, address to, uint256 amount)",
    "event Order(uint256 id, address to, uint256 amount)",
]
HEAR = "{id: hear, wait_for: {event: {contract: Emitter, name: Order, network: main}, match: {id: 2}}}"


async def test_a_layout_that_is_not_the_abis_last_starts_runs_and_ends_waits(rig, chain):
    picky = "{event: {contract: Emitter, name: Order, network: main, where: '${{ trigger.args.id == 2 }}'}}"
    project = on_order(f"{{id: pay, {passing('${{ trigger.args.amount }}')}}}", trigger=picky)
    await rig.run(project, manual(HEAR), {"contracts": {"Emitter": {"abi": ABI}}})
    await rig.trigger()
    await until(lambda: rig.value("SELECT joined FROM rflow.waits"))
    chain.order(id=1, amount=5)
    chain.order(id=2, amount=7)
    heard = await rig.run_in("completed", "job")
    await rig.runs_in("completed", workflow="payout")
    assert (heard["step"]["hear"]["output"]["args"], chain.passes()) == (
        {"id": 2, "to": ALICE, "amount": 7},
        [7],
    )
