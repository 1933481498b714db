"""A key's batches."""

import pytest

from rflow_chain import disperse
from tests.support.carriers import findings, payee, paying, paying_a_list, paying_orders, rows
from tests.support.chain import ALICE, BOB, HOT, SUPPLY
from tests.support.projects import declared, merge
from tests.support.waiting import until


@pytest.fixture
def via(rig, chain):
    """The contract that the project calls Via. The hot wallet has given it an allowance."""
    spreader = chain.deploy("Spreader")
    chain.act_as(HOT, chain.token.functions.approve(spreader.address, SUPPLY))
    rig.base = merge(rig.base, declared(Via=spreader))
    return spreader


async def end_the_wait(rig, count):
    await until(lambda: rig.value(f"SELECT count(*) = {count} FROM rflow.sends WHERE status = 'queued'"))
    await rig.sql("UPDATE rflow.sends SET created_at = now() - interval '2h' WHERE status = 'queued'")


async def test_runs_share_a_transaction_and_each_keeps_its_own_budget_proof_and_fee(rig, chain, via):
    budget = "signers: {hot: {policy: {budgets: {token: Token, amount: 30, per: 24h}}}}"
    await rig.run(budget, paying("hot", "batch: {max: 5, wait: 1h, via: Via}"))
    run_ids = [await rig.trigger(amount=amount) for amount in (7, 7, 20, 9)]
    assert "its batch to fill" in (await rig.reaches(run_ids[-1], "waiting_tx"))["waiting_for"]
    await rig.change(f"runs/{run_ids.pop()}/cancel")
    await end_the_wait(rig, 3)
    await rig.runs_in("completed", 2)
    (denied,) = await rig.runs_in("dead_letter")
    outputs = [(await rig.show(each))["step"]["pay"]["output"] for each in run_ids if each != denied]
    assert (denied, chain.payments(), chain.nonce()) == (run_ids[2], [(ALICE, 7)] * 2, 1)
    receipt = chain.web3.eth.get_transaction_receipt(outputs[0]["tx_hash"])
    assert sum(int(output["fee"]) for output in outputs) == receipt["gasUsed"] * receipt["effectiveGasPrice"]
    assert [len(output["events"]) for output in outputs] == [1, 1]
    assert len((await rig.get("runs", tx=outputs[0]["tx_hash"]))["items"]) == 2


async def test_a_budget_that_runs_out_has_paid_the_head_of_the_list(rig, chain, via):
    budget = "signers: {hot: {policy: {budgets: {token: Token, amount: 60, per: 24h}}}}"
    await rig.run(budget, paying_a_list("hot", "batch: {max: 40, wait: 1h, via: Via}"))
    owed = [(payee(number), 1) for number in range(120)]
    run = await rig.reaches(await rig.trigger("list", rows=rows(owed)), "dead_letter")
    assert chain.payments() == owed[:60]
    assert run["error"]["message"].startswith("60 of 120 item(s) failed. pay/item/60:")


async def test_what_fails_only_in_a_batch_goes_by_itself(rig, chain, via, monkeypatch):
    mute, till, forwarder = chain.deploy("PickyToken"), chain.deploy("Till"), chain.deploy("Forwarder")
    chain.send(mute.functions.set(2, BOB))  # it returns nothing, as USDT does
    chain.act_as(HOT, chain.token.functions.approve(forwarder.address, SUPPLY))
    batch = "batch: {wait: 0s, via: Via}"
    open_to_all = paying_a_list("hot", batch.replace("Via", f"'{forwarder.address}'"), name="open")
    lists = (
        paying_a_list("hot", batch, "Mute", "mute"),
        paying_a_list("hot", batch, None, "coin"),
        open_to_all,
    )
    await rig.run(declared(Mute=mute), *lists)
    problems = " ".join(await until(lambda: findings(rig)))
    assert "not known to pay all or revert" in problems and "anyone can have it make any call" in problems

    async def transactions_for(name, *payees):
        before = chain.nonce()
        await rig.reaches(await rig.trigger(name, rows=rows((to, 5) for to in payees)), "completed")
        return chain.nonce() - before

    for name in ("mute", "open", "coin"):
        assert await transactions_for(name, payee(1), payee(2)) == 2
    code = chain.web3.keccak(chain.web3.eth.get_code(via.address)).hex()
    monkeypatch.setattr(disperse, "PAYS_ALL_OR_REVERTS", {code})
    assert await transactions_for("coin", payee(1), till.address, payee(2), payee(3)) == 2
    balances = [chain.web3.eth.get_balance(each) for each in (payee(1), payee(3), till.address, via.address)]
    assert (balances, len(chain.payments(mute)), len(chain.payments())) == ([10, 5, 5, 0], 2, 2)


async def test_batches_are_cut_to_the_gas_cap_and_to_the_balance(rig, chain, via):
    chain.give(HOT, 27)
    await rig.run(
        "networks: {main: {max_tx_gas: 400000}}", paying_a_list("hot", "batch: {wait: 0s, via: Via}")
    )
    run_id = await rig.trigger("list", rows=rows((payee(number), 1) for number in range(30)))

    async def has_ended():
        await rig.sql("UPDATE rflow.sends SET retry_at = NULL WHERE status = 'queued'")
        return await rig.statuses() == ["dead_letter"]

    await until(has_ended)
    assert "3 of 30 item(s) failed" in (await rig.show(run_id))["error"]["message"]
    assert len(set(chain.payments())) == 27 and 3 <= chain.nonce() <= 6
    assert await rig.value("SELECT max(gas_limit) FROM rflow.send_attempts") <= 400_000
    assert await rig.value("SELECT count(*) FROM rflow.sends WHERE status = 'reverted'") == 0


async def test_the_members_of_a_reverted_batch_go_again_once_it_is_void(rig, chain, via):
    picky = chain.deploy("PickyToken")
    await rig.run(
        declared(Picky=picky),
        paying("hot", "batch: {max: 3, wait: 1h, via: Via}", "Picky", step="timeout: 2h"),
    )
    chain.mine_on_demand(False)
    run_ids = [await rig.trigger(to=payee(number), amount=5) for number in range(3)]
    await until(chain.pool)
    chain.rpc("anvil_setStorageAt", picky.address, "0x0", f"0x{int(payee(1), 16):064x}")
    chain.mine_on_demand(True)
    await until(lambda: rig.value("SELECT bool_and(status = 'reverted') FROM rflow.sends"))
    await rig.turns()
    assert (chain.nonce(), await rig.value("SELECT count(*) FROM rflow.sends")) == (1, 4)
    passed = "jsonb_set(progress::jsonb, '{state,deadline}', to_jsonb(now()))::json"
    await until(lambda: rig.value("SELECT count(lease_owner) = 0 FROM rflow.workflow_runs"))
    await rig.sql(f"UPDATE rflow.workflow_runs SET progress = {passed}")
    chain.mine(2)
    await rig.runs_in("completed", 2)
    assert await rig.runs_in("dead_letter") == run_ids[1:2]
    assert (sorted(chain.payments(picky)), chain.nonce()) == ([(payee(0), 5), (payee(2), 5)], 2)


async def test_a_batch_is_raced_when_one_member_loses_its_cause(rig, chain, via):
    batch = "batch: {max: 3, wait: 1h, via: Via}"
    await rig.run(paying_orders("hot", batch), paying("hot", batch))
    others = [await rig.trigger(amount=amount) for amount in (1, 2)]
    await rig.runs_in("waiting_tx", 2)
    chain.mine_on_demand(False)
    chain.order(amount=3)
    chain.mine()
    await until(chain.pool)
    chain.rpc("anvil_dropAllTransactions")
    chain.reorg(1)
    await until(lambda: [tx for tx in chain.pool().values() if tx["input"] == "0x"])
    chain.mine_on_demand(True)
    await until(lambda: rig.value("SELECT bool_and(status = 'replaced') FROM rflow.sends"))
    await rig.turns()
    assert await rig.value("SELECT count(*) FROM rflow.sends") == 4
    chain.mine(2)
    await end_the_wait(rig, 2)
    for run_id in others:
        await rig.reaches(run_id, "completed")
    assert (sorted(chain.payments()), chain.nonce()) == ([(ALICE, 1), (ALICE, 2)], 2)
