import pytest

from rflow_engine.workflows.applying import ApplyRefused
from tests.support.chain import ALICE, BOB, HOT
from tests.support.projects import PAYOUT, on_order
from tests.support.sending import age_attempts, in_flight, waiting_for
from tests.support.waiting import until

PASS = "{network: main, signer: hot, contract: Gate, function: pass, args: ['${{ trigger.args.id }}', x]}"


async def test_many_nonces_are_in_flight_at_once(rig, chain):
    await in_flight(rig, count=30)
    assert sorted(chain.pool()) == list(range(30))
    chain.mine()
    await rig.runs_in("completed", 30)
    assert sorted(chain.payments()) == [(ALICE, amount) for amount in range(1, 31)]


async def test_no_more_than_max_in_flight_are_unmined(rig, chain):
    await in_flight(rig, PAYOUT, "networks: {main: {max_in_flight: 2}}", count=2)
    chain.orders(3, 5)
    chain.mine()
    await until(lambda: rig.value("SELECT count(*) = 7 FROM rflow.sends"))
    await until(lambda: len(chain.pool()) >= 2)
    assert sorted(chain.pool()) == [2, 3]


async def test_a_send_completes_only_at_confirmation_depth(rig, chain):
    eager = on_order(
        "{id: pay, send_transaction: <PAY>}",
        trigger="{event: {contract: Emitter, name: Order, network: main, confirmations: 0}}",
    )
    await in_flight(rig, eager, "networks: {main: {confirmations: 2}}")
    chain.mine(2)
    chain.order(2)
    chain.mine()
    await rig.runs_in("completed")
    await until(lambda: chain.pool())
    chain.mine(2)
    await rig.indexed()
    assert await rig.statuses() == ["completed", "waiting_tx"]
    chain.mine()
    await rig.runs_in("completed", 2)


async def test_a_dropped_transaction_is_broadcast_again_with_the_same_bytes(rig, chain, monkeypatch):
    monkeypatch.setattr("rflow_executor.sending.node_pool._REBROADCAST_EVERY", 0)
    await in_flight(rig)
    tx_hash = chain.pool()[0]["hash"]
    chain.rpc("anvil_dropTransaction", tx_hash)
    await until(lambda: chain.pool())
    chain.mine()
    assert (await rig.run_in("completed"))["step"]["pay"]["output"]["tx_hash"] == tx_hash


@pytest.mark.parametrize("winner", [0, 1, 2])
async def test_whichever_bump_is_mined_settles_the_step_once(rig, chain, winner):
    await in_flight(rig)
    for _ in range(2):
        before = chain.pool()[0]["hash"]
        await age_attempts(rig)
        await until(lambda: chain.pool()[0]["hash"] != before)  # noqa: B023
    await rig.stop("executor")
    tx_hash, raw = (await rig.sql("SELECT tx_hash, raw FROM rflow.send_attempts ORDER BY number"))[winner]
    chain.rpc("anvil_dropAllTransactions")
    chain.web3.eth.send_raw_transaction(raw)
    chain.mine()
    await rig.start("executor")
    assert (await rig.run_in("completed"))["step"]["pay"]["output"]["tx_hash"] == tx_hash
    assert (chain.payments(), chain.nonce()) == ([(ALICE, 1)], 1)


async def test_a_send_waits_at_the_fee_ceiling_until_it_is_raised(rig, chain):
    await in_flight(rig, PAYOUT, "networks: {main: {gas: {max_fee: 1.5 gwei}}}")
    assert int(chain.pool()[0]["maxFeePerGas"], 16) == 15 * 10**8
    await age_attempts(rig)
    await waiting_for(rig, "ceiling")
    await rig.apply(PAYOUT, "networks: {main: {gas: {max_fee: 50 gwei}}}")
    await until(lambda: int(chain.pool()[0]["maxFeePerGas"], 16) > 15 * 10**8)
    chain.mine()
    await rig.runs_in("completed")
    assert chain.payments() == [(ALICE, 1)]


async def test_a_revert_in_simulation_is_decoded_and_takes_no_nonce(rig, chain):
    await rig.run(on_order(f"{{id: pass, send_transaction: {PASS}}}"))
    chain.send(chain.gate.functions.bar(2, True))
    chain.orders(1, 3)
    assert (await rig.run_in("dead_letter"))["error"]["message"] == "the simulation reverted: Barred(id=2)"
    await rig.runs_in("completed", 2)
    assert (chain.passes(), chain.nonce()) == ([1, 3], 2)


async def test_a_mined_revert_is_made_anew_only_once_it_is_final(rig, chain):
    await in_flight(
        rig, on_order(f"{{id: pass, send_transaction: {PASS}, retry: {{attempts: 2, backoff: 0s}}}}")
    )
    chain.shut_gate(True)
    chain.mine()
    chain.shut_gate(False)
    chain.mine()
    await until(
        lambda: rig.value(
            "SELECT progress::text LIKE '%attempt\"\\:2%' AND status = 'waiting_tx' FROM rflow.workflow_runs"
        )
    )
    assert await rig.sql("SELECT status, final FROM rflow.sends") == [("reverted", False)]
    chain.mine()
    await until(lambda: chain.pool())
    chain.mine()
    await rig.runs_in("completed")
    assert (chain.passes(), chain.nonce()) == ([1], 2)


async def test_too_little_money_parks_a_send_until_a_top_up_and_lets_smaller_ones_by(rig, chain):
    chain.rpc("anvil_setBalance", HOT, hex(10**18))
    await rig.run(
        on_order(
            "{id: pay, send_transaction: {network: main, signer: hot, to: '${{ trigger.args.to }}', value: '${{ trigger.args.amount }}'}}"
        )
    )
    chain.order(1, ALICE, 2 * 10**18)
    await waiting_for(rig, "balance is too low")
    chain.order(2, BOB, 5)
    await rig.runs_in("completed")
    chain.rpc("anvil_setBalance", HOT, hex(10**19))
    await rig.runs_in("completed", 2)
    assert [chain.web3.eth.get_balance(address) for address in (ALICE, BOB)] == [2 * 10**18, 5]


async def test_a_timeout_ends_a_send_without_a_nonce_but_not_one_in_flight(rig, chain):
    await in_flight(rig, on_order("{id: pay, send_transaction: <PAY>, timeout: 1h}"))
    chain.rpc("anvil_setBalance", HOT, hex(1))
    chain.rpc("anvil_dropAllTransactions")
    chain.order(2)
    chain.mine()
    await waiting_for(rig, "top it up")
    await rig.sql("""
        UPDATE rflow.workflow_runs SET due_at = now(),
        progress = jsonb_set(progress::jsonb, '{state,deadline}', '"2000-01-01T00:00:00Z"')::json
    """)
    assert (await rig.run_in("dead_letter"))["error"]["kind"] == "timeout"
    await until(
        lambda: rig.value(
            "SELECT true FROM rflow.workflow_runs WHERE status = 'waiting_tx' AND due_at IS NULL"
        )
    )
    assert await rig.sql("SELECT status, nonce FROM rflow.sends") == [("pending", 0)]


async def test_the_first_send_starts_from_the_chains_count(rig, chain):
    chain.send_with_hot_key()
    await rig.run(PAYOUT)
    chain.order()
    assert (await rig.run_in("completed"))["step"]["pay"]["transactions"][0]["nonce"] == 1


async def test_a_send_that_a_reorg_drops_is_mined_again_at_its_nonce(rig, chain):
    await in_flight(rig)
    snapshot = chain.rpc("evm_snapshot")
    chain.mine()
    await rig.runs_in("completed")
    chain.rpc("evm_revert", snapshot)
    chain.rpc("anvil_dropAllTransactions")
    chain.mine(2)
    assert chain.payments() == []
    await until(lambda: chain.pool())
    chain.mine()
    assert (chain.payments(), chain.nonce()) == ([(ALICE, 1)], 1)


@pytest.mark.parametrize(
    "edit", ["signers: {hot: {private_key: '${OTHER}'}}", "networks: {main: {chain_id: 5}}"]
)
async def test_apply_refuses_to_abandon_a_send_in_flight(rig, edit):
    await in_flight(rig)
    with pytest.raises(ApplyRefused, match="in flight"):
        await rig.apply(PAYOUT, edit)
    assert await rig.value("SELECT max(number) FROM rflow.revisions") == 1
