"""Keys of an action that are worked out when the step runs."""

from tests.support.chain import ALICE
from tests.support.projects import manual


async def test_a_send_takes_its_address_from_the_contract_and_its_data_from_an_expression(rig, chain):
    data = f"${{{{ encode_call('transfer(address,uint256)', [{ALICE}, 7]) }}}}"
    await rig.run(
        manual(
            f'{{id: pay, send_transaction: {{network: main, signer: hot, contract: Token, data: "{data}"}}}}'
        )
    )
    await rig.reaches(await rig.trigger(), "completed")
    assert chain.payments() == [(ALICE, 7)]


async def test_a_wait_takes_its_timeout_from_data_and_its_where_sees_args(rig, chain):
    wait = """{event: {contract: Emitter, name: Message, network: main}, timeout: '${{ trigger.input.patience }}',
        where: '${{ args.id > 1 and output.args.id == event.args.id }}'}"""
    await rig.run(manual(f"{{id: hear, wait_for: {wait}}}"))
    run_id = await rig.trigger(patience="2h")
    await rig.reaches(run_id, "waiting_event")
    assert await rig.value("SELECT round(extract(epoch FROM deadline - now()) / 3600) FROM rflow.waits") == 2
    chain.message(1)
    chain.message(2)
    assert (await rig.reaches(run_id, "completed"))["step"]["hear"]["output"]["args"]["id"] == 2
