"""Sweeps that wait, and a file that changes under them."""

import json

import pytest

from rflow_engine.sends.sweeps import is_of_coin
from rflow_executor.sending.sweeping import queueing
from tests.support.chain import HOT
from tests.support.deposits import (
    COIN,
    COLD,
    Depositor,
    crediting,
    derive,
    ready,
    start,
    sweep,
    sweeping,
    top_ups,
)
from tests.support.projects import manual, merge
from tests.support.waiting import until

WITHOUT_DEPOSITS = manual("{id: note, set: {}}")


async def test_a_freeze_and_a_budget_outlast_the_signers_name(rig, chain):
    project = merge(
        sweeping(), "signers: {deposits: {policy: {budgets: {token: Token, amount: 150, per: 1h}}}}"
    )
    await start(rig, project)
    first, second = await derive(rig, "a"), await derive(rig, "b")
    chain.give(first, 100)
    chain.give(second, 100)
    await rig.reaches(await rig.trigger(address=first, token="Token"), "completed")
    await rig.change("signers/deposits/freeze")

    await rig.apply(WITHOUT_DEPOSITS)
    await rig.apply(json.loads(json.dumps(project).replace('"deposits"', '"vault"')))
    await ready(rig)
    run_id = await rig.trigger(address=second, token="Token")
    assert "signer vault is frozen" in (await rig.reaches(run_id, "waiting_tx"))["waiting_for"]
    await rig.change("signers/vault/unfreeze")
    assert "the budget has" in (await rig.reaches(run_id, "dead_letter"))["error"]["message"]
    assert chain.balance(COLD) == 100


@pytest.mark.parametrize("gas_from", ["gas_from: hot", ""])
async def test_a_token_that_waits_for_gas_goes_with_the_next_coin_and_before_its_sweep(rig, chain, gas_from):
    await start(rig, crediting(sweep(more=gas_from)))
    alice = await derive(rig, "alice")
    customer = Depositor(chain)
    chain.rpc("anvil_setBalance", HOT, "0x0")
    customer.tokens(alice, 100)
    await until(lambda: rig.value("SELECT true FROM rflow.sends WHERE waiting_for IS NOT NULL"))
    (waiting,) = await rig.runs_in("waiting_tx")
    assert "balance is too low" in (await rig.show(waiting))["waiting_for"]

    customer.coin(alice, COIN)
    await rig.runs_in("completed", 2)
    assert chain.balance(COLD) == 100 and chain.web3.eth.get_balance(COLD) > 0.99 * COIN
    assert top_ups(chain) == [] and not await rig.sql("SELECT 1 FROM rflow.sends WHERE is_top_up")


async def test_coin_waits_for_a_token_whose_next_look_falls_due_within_the_turn(rig, chain, monkeypatch):
    await start(rig, crediting(sweep(more="")))
    alice = await derive(rig, "alice")
    customer = Depositor(chain)
    customer.tokens(alice, 100)
    is_deferred = "status = 'queued' AND retry_at IS NOT NULL"
    await until(lambda: rig.sql(f"UPDATE rflow.sends SET retry_at = now() + '1h' WHERE {is_deferred}"))
    choose = queueing.without_those_that_wait

    async def after_the_look_fell_due(turn, state, queued):
        if any(map(is_of_coin, queued)):
            await rig.sql(f"UPDATE rflow.sends SET retry_at = now() WHERE {is_deferred}")
        return await choose(turn, state, queued)

    monkeypatch.setattr(queueing, "without_those_that_wait", after_the_look_fell_due)
    customer.coin(alice, COIN)
    await until(lambda: chain.web3.eth.get_balance(COLD))
    assert chain.balance(COLD) == 100


async def test_a_token_behind_more_coin_sweeps_than_a_turn_reads_holds_none_of_them(rig, chain, monkeypatch):
    monkeypatch.setattr("rflow_executor.sending.account_turns._SINGLES_A_TURN", 2)
    await start(rig, sweeping())
    alice = await derive(rig, "alice")
    chain.give(alice, 100)
    Depositor(chain).coin(alice, COIN)
    await rig.change("signers/deposits/freeze")
    for count, token in enumerate(["native", "native", "Token"], 1):
        await rig.trigger(address=alice, token=token)
        await rig.runs_in("waiting_tx", count)
    await rig.change("signers/deposits/unfreeze")
    await rig.runs_in("completed", 3)
    assert chain.balance(COLD) == 100 and chain.web3.eth.get_balance(COLD) > 0.99 * COIN


async def test_a_missing_phrase_holds_only_its_own_set_and_a_removed_signer_ends_its_runs(rig, chain):
    await start(rig, sweeping(more=""))
    with_coin, with_tokens = await derive(rig, "a"), await derive(rig, "b")
    Depositor(chain).coin(with_coin, COIN)
    chain.give(with_tokens, 100)
    other = '{signers: {other: {hd: {phrase: "${OTHER}"}}}, address_sets: {others: {derive: other}}}'
    await rig.apply(sweeping(more=""), other)
    await rig.reaches(await rig.trigger(address=with_coin, token="native"), "completed")

    stuck = await rig.trigger(address=with_tokens, token="Token")
    await until(lambda: rig.value("SELECT true FROM rflow.sends WHERE waiting_for IS NOT NULL"))
    await rig.apply(WITHOUT_DEPOSITS)
    await rig.reaches(stuck, "dead_letter")


async def test_a_sweep_in_flight_is_looked_for_at_each_poll_while_an_earlier_one_awaits_finality(rig, chain):
    await start(rig, crediting(sweep()))
    customer = Depositor(chain)
    alice = await derive(rig, "alice")
    bob = await derive(rig, "bob")
    customer.coin(alice, COIN)
    await rig.runs_in("completed")
    await rig.change("signers/deposits/freeze")
    customer.coin(bob, COIN)
    await rig.runs_in("waiting_tx")
    chain.mine_on_demand(False)
    await rig.change("signers/deposits/unfreeze")
    await until(lambda: chain.pool(bob))
    await rig.indexed()
    await rig.turns(loop="sends of derived")
    (loop,) = (each for each in rig.services["executor"].loops._running if "of derived" in each.name)
    assert (
        loop.every <= rig.services["executor"].revision.project.networks["main"].poll_interval.total_seconds()
    )
