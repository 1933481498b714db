"""The `transaction` trigger, and a delay by a chain's clock."""

import pytest

from rflow_engine.workflows.applying import ApplyRefused
from tests.support.chain import ALICE
from tests.support.deposits import BOOK, Depositor
from tests.support.projects import manual, on_order
from tests.support.waiting import until


def watching(name, heard):
    return on_order(BOOK, name, trigger=f"{{transaction: {{network: main, {heard}}}}}")


async def triggers(rig, name):
    query = "SELECT trigger FROM rflow.workflow_runs WHERE workflow_name = :name ORDER BY seq"
    return [trigger for (trigger,) in await rig.sql(query, name=name)]


async def test_calls_are_heard_whatever_they_log_and_each_block_is_fetched_once(rig, chain, proxy):
    whole_blocks = []

    def count(number, is_whole):
        whole_blocks.extend([number] * is_whole)
        return proxy.ask("eth_getBlockByNumber", number, is_whole)

    proxy.rules["eth_getBlockByNumber"] = count
    await rig.run(on_order(BOOK))
    chain.order()
    await rig.indexed()
    assert whole_blocks == []

    customer = Depositor(chain)
    await rig.apply(
        watching("failed", "contract: Token, function: transfer, status: reverted"),
        watching("large", "contract: Token, function: transfer, where: '${{ trigger.args.amount > 5 }}'"),
        watching("all", f"from: '{customer.address}', status: any, confirmations: 2"),
    )
    first = chain.head + 1
    customer.tokens(ALICE, 5)
    customer.tokens(ALICE, 6)
    too_much = chain.token.encode_abi("transfer", [ALICE, 10**29])
    failed = customer.coin(chain.token.address, 0, data=too_much)
    customer.coin(chain.token.address, 0, data=too_much[:20])
    customer.coin(ALICE, 7)
    chain.mine(2)
    await until(lambda: len(rig.sink.received) == 8)

    (seen,) = await triggers(rig, "failed")
    assert (seen["args"], seen["status"], seen["from"], seen["to"]) == (
        {"to": ALICE, "amount": 10**29},
        "reverted",
        customer.address,
        chain.token.address,
    )
    assert seen["tx_hash"] == failed["transactionHash"].to_0x_hex()
    assert [each["args"]["amount"] for each in await triggers(rig, "large")] == [6]
    statuses = ["success", "success", "reverted", "reverted", "success"]
    assert [each["status"] for each in await triggers(rig, "all")] == statuses
    assert (await triggers(rig, "all"))[-1]["value"] == 7
    assert sorted(whole_blocks) == sorted(set(whole_blocks))

    rehearsal = await rig.post("rehearsals", workflow="failed", from_block=first, to_block=chain.head)
    path = f"rehearsals/{rehearsal.json()['id']}"

    async def played():
        return (found := await rig.get(path))["status"] == "done" and found

    assert [run["trigger"] for run in (await until(played))["runs"]] == [
        (await rig.get(f"runs/{(await rig.runs_in('completed', workflow='failed'))[0]}"))["trigger"]
    ]


async def test_a_delay_with_a_network_goes_by_confirmed_block_time(rig, chain):
    rig.base["networks"]["main"]["confirmations"] = 2
    await rig.run(manual("{id: wait, delay: {network: main, until: '${{ trigger.input.at }}'}}"))
    now = chain.web3.eth.get_block("latest")["timestamp"]
    soon, late = await rig.trigger(at=now + 86_400), await rig.trigger(at=now + 10**6)
    assert "a confirmed block of main" in (await rig.reaches(soon, "waiting_delay"))["waiting_for"]
    await rig.reaches(late, "waiting_delay")
    assert {each["network"] for each in (await rig.get("delays"))["items"]} == {"main"}
    with pytest.raises(ApplyRefused, match=r"2 run\(s\) wait for its block time"):
        await rig.apply(manual("{id: note, set: {}}"), {"networks": {"main": {"chain_id": 4242}}})

    chain.pass_time(86_500)
    chain.mine()
    await rig.turns("indexer", "chain")
    assert await rig.statuses() == ["waiting_delay", "waiting_delay"]
    chain.mine()
    assert (await rig.reaches(soon, "completed"))["step"]["wait"]["output"]["block_number"] == chain.head - 2
    await rig.change(f"delays/{late}/wake")
    await rig.reaches(late, "completed")
