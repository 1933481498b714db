"""Contracts that report a failure without reverting: Safes, and whatever `expect` describes."""

import pytest

from tests.support.chain import ALICE, HOT, artifact
from tests.support.projects import calling, declared, manual, passing
from tests.support.waiting import until

AMOUNT = "'${{ trigger.input.amount }}'"
NOBODY = "0x" + "00" * 20
FROM_MODULE = calling(
    "Safe",
    "execTransactionFromModule",
    "'${{ trigger.input.to }}', 0, '${{ trigger.input.data }}', '${{ trigger.input.operation }}'",
)


def signed_by(owner):
    """What a Safe takes as the signature of the owner who sends the transaction."""
    return "0x" + owner[2:].rjust(64, "0") + "00" * 32 + "01"


@pytest.fixture
def safe(chain):
    """A Safe 1.4.1 with 900 tokens and 1 ether, which the hot wallet owns and is a module of."""
    proxy = chain.deploy("safe:SafeProxy", chain.deploy("safe:Safe").address)
    safe = chain.web3.eth.contract(proxy.address, abi=artifact("safe:Safe")["abi"])
    chain.send(safe.functions.setup([chain.owner, HOT], 1, NOBODY, b"", NOBODY, NOBODY, 0, NOBODY))
    enable = safe.encode_abi("enableModule", [HOT])
    chain.send(
        safe.functions.execTransaction(
            safe.address, 0, enable, 0, 0, 0, 0, NOBODY, NOBODY, signed_by(chain.owner)
        )
    )
    chain.rpc("anvil_setBalance", safe.address, hex(10**18))
    chain.send_with_hot_key(
        to=chain.token.address, value=0, data=chain.token.encode_abi("transfer", [safe.address, 900])
    )
    return safe


async def test_a_safes_failure_fails_the_step_and_takes_no_nonce(rig, chain, safe):
    arguments = f"{ALICE}, 5 ether, '0x', 0, 100000, 0, 0, '{NOBODY}', '{NOBODY}', '{signed_by(HOT)}'"
    owners = manual(f"{{id: pay, {calling('Safe', 'execTransaction', arguments)}}}", "owners")
    await rig.run(declared(Safe=safe), owners, manual(f"{{id: pay, {FROM_MODULE}}}"))
    too_much = {
        "to": chain.token.address,
        "data": chain.token.encode_abi("transfer", [ALICE, 5000]),
        "operation": 0,
    }
    for run_id in (await rig.trigger("owners"), await rig.trigger(**too_much)):
        assert (await rig.reaches(run_id, "dead_letter"))["error"]["kind"] == "no_effect"
    assert chain.nonce() == 1


async def test_a_safe_that_fails_only_when_it_is_mined_fails_the_step(rig, chain, safe):
    await rig.run(declared(Safe=safe), manual(f"{{id: pay, {FROM_MODULE}}}"))
    chain.mine_on_demand(False)
    run_id = await rig.trigger(
        to=chain.gate.address, data=chain.gate.encode_abi("pass", [1, ""]), operation=0
    )
    await until(chain.pool)
    chain.shut_gate(True)
    chain.mine()
    assert ((await rig.reaches(run_id, "dead_letter"))["error"]["kind"], chain.passes()) == ("no_effect", [])


async def test_a_modules_batch_gets_the_gas_to_pay_everyone(rig, chain, safe):
    payees = [chain.web3.to_checksum_address(f"0x{0xBEEF00 + number:040x}") for number in range(20)]
    calls = [bytes.fromhex(chain.token.encode_abi("transfer", [payee, 10])[2:]) for payee in payees]
    head = bytes(1) + bytes.fromhex(chain.token.address[2:]) + bytes(32)
    batcher = chain.deploy("safe:MultiSendCallOnly")
    batch = batcher.encode_abi(
        "multiSend", [b"".join(head + len(call).to_bytes(32) + call for call in calls)]
    )
    await rig.run(declared(Safe=safe), manual(f"{{id: pay, {FROM_MODULE}}}"))
    await rig.reaches(await rig.trigger(to=batcher.address, data=batch, operation=1), "completed")
    assert [chain.balance(payee) for payee in payees] == [10] * 20


def redeeming(expect, name="job"):
    return manual(f"{{id: take, {calling('Market', 'redeem', AMOUNT, f'expect: {expect}')}}}", name)


async def test_each_expectation_is_checked_in_simulation(rig, chain):
    expectations = {
        "result": "{returns: '${{ result == 0 }}'}",
        "event": "{event: Redeemed, where: '${{ args.amount == trigger.input.amount }}'}",
        "no_event": "{not_event: Failure}",
    }
    workflows = [redeeming(expect, name) for name, expect in expectations.items()]
    await rig.run(declared(Market=chain.deploy("Market")), *workflows)
    for name in expectations:
        run = await rig.reaches(await rig.trigger(name, amount=1_000_000), "dead_letter")
        assert run["error"]["kind"] == "no_effect"
        await rig.reaches(await rig.trigger(name, amount=5), "completed")
    assert chain.nonce() == 3


async def test_a_mined_send_that_misses_its_event_is_unknown_until_an_operator_says(rig, chain):
    market = chain.deploy("Market")
    await rig.run(declared(Market=market), redeeming("{event: Redeemed}"))
    chain.mine_on_demand(False)
    run_id = await rig.trigger(amount=5)
    await until(chain.pool)
    chain.rpc("anvil_setStorageAt", market.address, "0x0", f"0x{1:064x}")  # its rate
    chain.mine()
    assert (await rig.reaches(run_id, "dead_letter"))["error"]["kind"] == "outcome_unknown"
    await rig.change(f"runs/{run_id}/retry", paid=["take"])
    await rig.reaches(run_id, "completed")
    assert chain.nonce() == 1


@pytest.mark.parametrize("status", [200, 403])
async def test_a_node_that_cannot_simulate_leaves_the_events_to_the_receipt(rig, chain, proxy, status):
    proxy.refuse("eth_simulateV1", "the method does not exist", -32601, status=status)
    await rig.run(declared(Market=chain.deploy("Market")), redeeming("{event: Redeemed}"))
    await rig.reaches(await rig.trigger(amount=5), "completed")
    run = await rig.reaches(await rig.trigger(amount=1_000_000), "dead_letter")
    assert run["error"]["kind"] == "outcome_unknown"


async def test_a_compensation_whose_outcome_is_unknown_needs_an_operators_word(rig, chain):
    market = chain.deploy("Market")
    undo = calling("Market", "redeem", "5", "expect: {event: Redeemed}")
    await rig.run(declared(Market=market), manual(f"{{id: pay, {passing(1)}, compensate: {{{undo}}}}}"))
    run_id = (await rig.reaches(await rig.trigger(), "completed"))["id"]
    chain.mine_on_demand(False)
    await rig.change(f"runs/{run_id}/rollback")
    await until(chain.pool)
    chain.rpc("anvil_setStorageAt", market.address, "0x0", f"0x{1:064x}")  # its rate
    chain.mine_on_demand(True)
    chain.mine()
    assert (
        "roll back with --paid pay/undo" in (await rig.reaches(run_id, "rollback_failed"))["error"]["message"]
    )
    chain.send(market.functions.setRate(1000))
    chain.mine(2)
    assert await rig.refusal(f"runs/{run_id}/rollback") == "WRONG_STATE"
    await rig.change(f"runs/{run_id}/rollback", unpaid=["pay/undo"])
    await rig.reaches(run_id, "rolled_back")
    assert len(market.events.Redeemed.get_logs(from_block=0)) == 1


async def test_a_send_that_misses_its_event_by_itself_does_not_wait_behind_others(rig, chain):
    await rig.run(declared(Market=chain.deploy("Market")), redeeming("{event: Redeemed}"))
    chain.mine_on_demand(False)
    await rig.trigger(amount=5)
    await until(chain.pool)
    assert (await rig.reaches(await rig.trigger(amount=1_000_000), "dead_letter"))["error"][
        "kind"
    ] == "no_effect"
