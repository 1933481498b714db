"""`sweep`."""

from tests.support.carriers import SPARE, SPARE_KEY
from tests.support.chain import ALICE, HOT
from tests.support.deposits import (
    BOOK,
    COIN,
    COLD,
    Depositor,
    crediting,
    credits,
    derive,
    start,
    sweep,
    sweeping,
    top_ups,
    wallet,
)
from tests.support.waiting import until


def amount_of(run):
    return int(run["step"]["sweep"]["output"]["amount"])


async def test_deposits_are_credited_once_and_swept_only_at_confirmation_depth(rig, chain, proxy):
    rig.base["networks"]["main"]["confirmations"] = 2
    await start(rig, crediting(BOOK, sweep()))
    customer = Depositor(chain)
    alice, bob = await derive(rig, "alice"), await derive(rig, "bob")
    await rig.change("signers/deposits/freeze")
    customer.tokens(alice, 100)
    customer.tokens(alice, 50)
    customer.coin(bob, COIN)
    chain.mine(2)
    await rig.runs_in("waiting_tx", 3)
    await rig.turns(loop="sends of derived")
    assert top_ups(chain) == [] and chain.nonce(bob) == 0
    assert {each["waiting_for"] for each in (await rig.get("sends"))["items"]} == {
        "signer deposits is frozen"
    }

    customer.coin(bob, 2 * COIN)  # it is not confirmed when the first sweep looks
    await rig.change("signers/deposits/unfreeze")
    await until(lambda: chain.nonce(bob) == 1 and top_ups(chain))
    assert COIN * 0.99 < chain.web3.eth.get_balance(COLD) < COIN

    async def all_swept():
        chain.mine()
        return await rig.statuses() == ["completed"] * 4

    await until(all_swept)
    runs = [await rig.show(run_id) for run_id in await rig.runs_in("completed", 4)]
    assert [amount_of(run) for run in runs[:2]] == [150, 0]
    assert chain.payments(by=alice) == [(COLD, 150)] and [to for to, _ in top_ups(chain)] == [alice]
    assert amount_of(runs[2]) + amount_of(runs[3]) == chain.web3.eth.get_balance(COLD) > 2.99 * COIN
    assert len(credits(rig)) == 4
    assert [(await rig.get(f"runs/{run['id']}/result"))["paid"] for run in runs[:2]] == ["yes", "no"]

    async def all_final():
        chain.mine(2)
        return await rig.value("SELECT bool_and(final) FROM rflow.sends")

    await until(all_final)
    assert [
        name for name in await rig.sql("SELECT name FROM rflow.leases") if alice in name[0] or bob in name[0]
    ] == []
    replayed = (await rig.change(f"runs/{runs[0]['id']}/replay"))["result"]["new_run_id"]
    await rig.reaches(replayed, "completed")
    assert chain.nonce(alice) == 1


async def test_a_sweep_and_its_gas_money_each_obey_their_own_signer(rig, chain):
    rig.variables["SPARE_KEY"] = SPARE_KEY
    chain.rpc("anvil_setBalance", SPARE, hex(COIN))
    limits = """
        address_sets: {customers: {allow_in_policy: true}}
        signers:
          spare: {private_key: "${SPARE_KEY}", policy: {allow_recipients: customers, allow_functions: []}}
          hot: {policy: {max_value: 1}}
          deposits: {policy: {budgets: {token: Token, amount: 150, per: 1h}}}
    """
    await start(rig, sweeping(more="gas_from: hot, min: 10"), limits)
    first, second, third = [await derive(rig, key) for key in "abc"]
    for address, amount in ((first, 100), (second, 100), (third, 10)):
        chain.give(address, amount)

    denied = await rig.reaches(await rig.trigger(address=first, token="Token"), "dead_letter")
    assert "its gas money was not sent: the policy of hot denies this" in denied["error"]["message"]
    await rig.apply(sweeping(more="gas_from: spare, min: 10", step="approval: {}"), limits)
    await rig.change(f"runs/{denied['id']}/retry")
    request = await rig.pending_approval()
    assert f"all the Token that {first} of deposits holds, to {COLD}" in request["summary"]
    await rig.change(f"approvals/{request['id']}/approve")
    assert amount_of(await rig.reaches(denied["id"], "completed")) == 100

    await rig.apply(sweeping(more="gas_from: spare, min: 10"), limits)
    over = await rig.reaches(await rig.trigger(address=second, token="Token"), "dead_letter")
    assert "the budget has" in over["error"]["message"]
    assert amount_of(await rig.reaches(await rig.trigger(address=third, token="Token"), "completed")) == 0
    stranger = await rig.reaches(await rig.trigger(address=ALICE, token="Token"), "dead_letter")
    assert "is not an address that the set customers has derived" in stranger["error"]["message"]
    assert [to for to, _ in top_ups(chain, SPARE)] == [first] and chain.balance(COLD) == 100
    assert await rig.refusal(f"runs/{denied['id']}/rollback") == "IRREVERSIBLE_STEP"


async def test_when_fees_rise_coin_pays_from_its_value_and_a_token_gets_a_bounded_number_of_top_ups(
    rig, chain, proxy
):
    rig.base["networks"]["main"]["gas"] = {"bump_after": "100ms", "max_fee": 10**15}
    await start(rig, sweeping())
    with_coin, with_tokens = await derive(rig, "a"), await derive(rig, "b")
    chain.rpc("anvil_setBalance", with_coin, hex(COIN))
    chain.give(with_tokens, 100)
    chain.mine()
    kept_back = {}

    async def broadcast(raw):
        sender = chain.web3.eth.account.recover_transaction(raw)
        if sender == HOT:
            return await proxy.ask("eth_sendRawTransaction", raw)
        kept_back.setdefault(sender, {})[raw] = None
        return chain.web3.keccak(hexstr=raw).to_0x_hex()

    proxy.rules["eth_sendRawTransaction"] = broadcast
    coin = await rig.trigger(address=with_coin, token="native")
    tokens = await rig.trigger(address=with_tokens, token="Token")
    stuck = "SELECT count(*) = 4 AND bool_and(status = 'confirmed') FROM rflow.sends WHERE is_top_up"
    await until(lambda: rig.value(stuck))
    await until(
        lambda: rig.value("SELECT waiting_for::text LIKE '%too low%' FROM rflow.sends WHERE amount = 100")
    )
    await rig.turns(loop="sends of derived", count=8)
    await rig.stop("executor")
    assert len(top_ups(chain)) == 4

    # An earlier transaction than the last may be the one that is mined.
    chain.resend(list(kept_back[with_coin])[2])
    chain.resend(list(kept_back[with_tokens])[-1])
    await rig.start("executor")
    run = await rig.reaches(coin, "completed")
    values = await rig.sql("SELECT value FROM rflow.send_attempts WHERE value IS NOT NULL ORDER BY number")
    assert values[0] > values[2] > values[3]
    assert (
        amount_of(run)
        == int(run["step"]["sweep"]["transactions"][0]["value"])
        == chain.web3.eth.get_balance(COLD)
        == values[2][0]
    )
    assert amount_of(await rig.reaches(tokens, "completed")) == chain.balance(COLD) == 100


async def test_a_deposit_that_a_lost_sweep_had_taken_along_is_swept_by_its_own_run(rig, chain):
    await start(rig, crediting(sweep(), heard="to: customers, tokens: Token"))
    alice = await derive(rig, "alice")
    await rig.change("workflows/credit/pause")
    one, other = Depositor(chain), Depositor(chain, chain.web3.eth.accounts[2])
    chain.mine()
    before = chain.head
    one.tokens(alice, 100)
    kept = chain.raw(other.tokens(alice, 50))
    await rig.change("workflows/credit/resume")
    gone, stays = await rig.runs_in("completed", 2)
    assert [amount_of(await rig.show(run_id)) for run_id in (gone, stays)] == [150, 0]

    chain.reorg(chain.head - before, (kept, 1))
    await rig.incident("__reorg:credit")
    await rig.change("workflows/credit/resume")

    async def swept_again():
        chain.mine()
        return chain.payments(by=alice) == [(COLD, 50)]

    await until(swept_again)
    assert amount_of(await rig.reaches(stays, "completed")) == 50


async def test_a_wallet_that_uses_a_derived_key_freezes_that_address_alone(rig, chain):
    await start(rig, sweeping())
    used, other = await derive(rig, "a"), await derive(rig, "b")

    async def fund_and_sweep(address):
        Depositor(chain).coin(address, COIN)
        return await rig.trigger(address=address, token="native")

    await rig.reaches(await fund_and_sweep(used), "completed")
    Depositor(chain).coin(used, COIN)
    by_hand = {
        "chainId": chain.chain_id,
        "nonce": 1,
        "to": ALICE,
        "value": 1,
        "gas": 21_000,
        "gasPrice": 10**11,
    }
    chain.resend(wallet(0).sign_transaction(by_hand).raw_transaction)
    held = await fund_and_sweep(used)

    async def frozen():
        return [each["frozen"] for each in (await rig.get("status"))["signers"] if each["frozen"]]

    assert f"only for {used}" in (await until(frozen))[0]
    await rig.reaches(await fund_and_sweep(other), "completed")
    await rig.change("signers/deposits/unfreeze")
    assert amount_of(await rig.reaches(held, "completed")) > 1.9 * COIN
