"""A send gets the gas that its job takes."""

import pytest

from tests.support.projects import calling, declared, manual
from tests.support.proxy import Refusal
from tests.support.waiting import until


@pytest.fixture
def thirsty(chain):
    return chain.deploy("Thirsty")


async def run_steps(rig, thirsty, *calls):
    steps = [f"{{id: s{number}, {calling('Thirsty', *call)}}}" for number, call in enumerate(calls)]
    await rig.run(declared(Thirsty=thirsty), manual(f"[{', '.join(steps)}]"))
    return await rig.trigger()


def logged(event):
    return [next(iter(log["args"].values())) for log in event.get_logs(from_block=0)]


async def test_an_inner_call_whose_failure_is_caught_is_not_starved(rig, chain, thirsty):
    chain.send(thirsty.functions.fill(400))
    await rig.reaches(await run_steps(rig, thirsty, ("attempt", 200), ("tidy", 600)), "completed")
    assert logged(thirsty.events.Done) == [True, True]


async def test_work_that_is_done_once_in_each_block_is_allowed_for(rig, thirsty):
    await rig.reaches(await run_steps(rig, thirsty, ("act", 1), ("act", 2)), "completed")
    assert logged(thirsty.events.Acted) == [1, 2]


async def test_a_call_that_logs_how_much_gas_it_had_is_not_given_all_there_is(rig, thirsty):
    await rig.reaches(await run_steps(rig, thirsty, ("meter",)), "completed")
    assert logged(thirsty.events.Acted)[0] < 100_000


async def test_the_margin_stops_at_the_blocks_limit(rig, chain, thirsty):
    chain.rpc("evm_setBlockGasLimit", hex(3_000_000))
    chain.mine()
    await rig.reaches(await run_steps(rig, thirsty, ("burn", 2_600_000)), "completed")
    assert (logged(thirsty.events.Acted), chain.nonce()) == ([2_600_000], 1)


async def test_a_gas_limit_that_no_block_could_hold_takes_no_nonce(rig, chain, thirsty):
    run = await rig.reaches(await run_steps(rig, thirsty, ("act", 1, "gas_limit: 31000000")), "dead_letter")
    assert ("a block holds only 30000000" in run["error"]["message"], chain.nonce()) == (True, 0)


async def test_sends_that_make_each_other_dearer_all_succeed(rig, thirsty):
    each = f"for_each: {{items: {list(range(60))}, parallel: 60}}"
    enqueue = calling("Thirsty", "enqueue", "'${{ item }}'")
    await rig.run(declared(Thirsty=thirsty), manual(f"{{id: add, {each}, {enqueue}}}"))
    await rig.reaches(await rig.trigger(), "completed")
    assert sorted(logged(thirsty.events.Acted)) == list(range(60))


async def test_a_send_that_ran_out_of_gas_says_so_and_is_tried_again_with_more(rig, chain, thirsty):
    chain.mine_on_demand(False)
    run_id = await run_steps(rig, thirsty, ("enqueue", 1000))
    await until(chain.pool)
    chain.rpc("anvil_setStorageAt", thirsty.address, "0x3", f"0x{40:064x}")  # the length of its queue
    chain.mine()
    chain.mine_on_demand(True)
    run = await rig.reaches(run_id, "waiting_delay")
    assert "it ran out of gas" in run["step"]["s0"]["error"]["message"]
    chain.mine(2)
    await rig.skip_delays()
    await rig.reaches(run_id, "completed")
    assert (logged(thirsty.events.Acted).count(1000), chain.nonce()) == (1, 2)


async def test_a_send_that_no_node_would_take_fails_with_the_nodes_reason(rig, proxy, thirsty):
    def refuse_the_payload(raw):
        if thirsty.address[2:].lower() in raw:
            raise Refusal("exceeds block gas limit")
        return proxy.ask("eth_sendRawTransaction", raw)

    proxy.rules["eth_sendRawTransaction"] = refuse_the_payload
    run = await rig.reaches(await run_steps(rig, thirsty, ("act", 1)), "dead_letter")
    assert "exceeds block gas limit" in run["error"]["message"]
