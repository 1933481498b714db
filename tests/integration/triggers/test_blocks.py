"""The block trigger."""

from tests.support.projects import manual

NOTE = "{id: note, set: {}}"


async def test_a_block_trigger_fires_on_every_nth_block(rig, chain):
    await rig.run(manual(NOTE, trigger="{block: {network: main, every: 10}}"))
    chain.mine(35 - chain.head)
    await rig.indexed()
    assert [run["trigger"] for run in (await rig.get("runs"))["items"]] == [
        {"network": "main", "block_number": n} for n in (30, 20, 10)
    ]
