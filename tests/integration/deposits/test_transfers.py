"""The `transfer` trigger."""

from tests.support.chain import ALICE
from tests.support.deposits import BOOK, COIN, PHRASE, Depositor, crediting, credits, derive, ready, start
from tests.support.projects import declared, manual, on_order
from tests.support.providers.limits import Forbids
from tests.support.waiting import until

MARK = "0x" + b"rflow:gas".hex()


async def test_only_what_really_reaches_a_watched_address_is_credited(rig, chain):
    fake, moody = chain.deploy("Token", 10**9), chain.deploy("Moody")
    withdraw = manual(
        "{id: pay, send_transaction: {network: main, signer: hot, to: '${{ trigger.input.to }}', value: 7}}"
    )
    await start(
        rig,
        crediting(heard=f"to: [customers, '{moody.address}'], tokens: [native, Token], min: {{Token: 5}}"),
        crediting(
            "{id: note, set: {}}",
            name="outflow",
            heard="from: blocked, tokens: native, where: \"${{ not in_set('customers', trigger.to) }}\"",
        ),
        withdraw,
    )
    customer = Depositor(chain)
    alice, bob = await derive(rig, "alice"), await derive(rig, 42)
    customer.coin(alice, COIN)  # in the very next block
    customer.tokens(bob, 5)
    customer.coin(alice, 3, data=MARK)  # anyone can copy the mark
    chain.send(fake.functions.transfer(alice, 100))
    customer.tokens(alice, 0)
    customer.tokens(alice, 4)
    customer.coin(alice, 0)
    customer.coin(ALICE, 9)
    chain.send(moody.functions.shut(True))
    assert customer.coin(moody.address, 11)["status"] == 0
    await rig.reaches(await rig.trigger(to=bob), "completed")
    chain.send_with_hot_key(to=bob, value=13, data=MARK)
    await rig.indexed()

    await rig.change("address-sets/customers/remove", address=bob)
    await rig.change("address-sets/blocked/add", address=customer.address, key="thief")
    customer.coin(bob, 17)
    customer.coin(alice, 19)
    await rig.indexed()
    await rig.runs_in("completed", 5, "credit")

    expected = [("alice", "native", COIN), ("42", "Token", 5), ("alice", "native", 3), ("42", "native", 7)]
    assert sorted(credits(rig)) == sorted([*expected, ("alice", "native", 19)])
    assert len(await rig.statuses("credit")) == 5
    (outflow,) = await rig.runs_in("completed", workflow="outflow")
    trigger = (await rig.show(outflow))["trigger"]
    assert (trigger["from"], trigger["to"], trigger["amount"], trigger["address_key"]) == (
        customer.address,
        bob,
        17,
        "thief",
    )


async def test_coin_from_contracts_has_the_same_keys_under_each_trace_api_and_doctor_says_when_there_is_none(
    rig, chain, proxy
):
    wallet, alias = chain.deploy("SmartWallet"), chain.deploy("CoinAsToken")
    rig.base["networks"]["main"]["coin_token"] = alias.address
    await start(rig, crediting(heard="to: customers, tokens: Token"))
    alice = await derive(rig, "alice")
    first = chain.head + 1
    chain.send(wallet.functions.tangle(alice), value=1000)
    Depositor(chain).coin(alice, 5)
    chain.send(alias.functions.transfer(alice), value=6)
    assert not proxy.calls["debug_traceBlockByHash"]

    async def heard_without(name, *methods):
        await rig.stop("indexer")
        proxy.habits = [Forbids(*methods)] if methods else []
        heard = f"to: customers, tokens: [native, Coin], internal: true, from_block: {first}"
        await rig.apply(declared(Coin=alias), crediting("{id: note, set: {}}", name=name, heard=heard))
        await rig.start("indexer")
        await rig.indexed()
        found = await rig.sql(
            "SELECT trigger_key, trigger FROM rflow.workflow_runs WHERE workflow_name = :name ORDER BY seq",
            name=name,
        )
        return [(key, trigger["token"], trigger["amount"]) for key, trigger in found]

    by_tracer = await heard_without("geth")
    assert [each[1:] for each in by_tracer] == [
        ("native", 1),
        ("native", 3),
        ("native", 4),
        ("native", 5),
        ("Coin", 6),
    ]
    assert await heard_without("parity", "debug_traceBlockByHash") == by_tracer
    assert not [each for each in (await rig.get("doctor"))["findings"] if each["kind"] == "no_traces"]
    assert await heard_without("blind", "debug_traceBlockByHash", "trace_block") == by_tracer[3:]
    (finding,) = [each for each in (await rig.get("doctor"))["findings"] if each["kind"] == "no_traces"]
    assert f"blocks {first} to {chain.head}" in finding["message"]


async def test_a_trace_that_fails_for_a_while_is_waited_for_and_holds_up_no_other_workflow(rig, chain, proxy):
    wallet = chain.deploy("SmartWallet")
    tokens = crediting("{id: note, set: {}}", name="tokens", heard="to: customers, tokens: Token")
    await start(rig, crediting(heard="to: customers, tokens: native, internal: true"), tokens)
    alice = await derive(rig, "alice")
    customer = Depositor(chain)
    await rig.indexed()
    proxy.refuse("debug_traceBlockByHash", "execution timeout")
    proxy.rules["trace_block"] = lambda _: []
    chain.send(wallet.functions.pay(alice, 8), value=8)
    customer.tokens(alice, 1)
    await until(lambda: proxy.calls["trace_block"] >= 2)
    await rig.runs_in("completed", 1, "tokens")
    proxy.rules.clear()
    await until(lambda: credits(rig) == [("alice", "native", 8)])


async def test_a_reorg_orphans_a_deposit_of_coin_and_its_return_revives_the_same_run(rig, chain):
    wallet = chain.deploy("SmartWallet")
    await start(
        rig, crediting("{id: nap, delay: 1h}", BOOK, heard="to: customers, tokens: native, internal: true")
    )
    alice = await derive(rig, "alice")
    direct = chain.raw(Depositor(chain).coin(alice, 5))
    inner = chain.raw(chain.send(wallet.functions.pay(alice, 8), value=8))
    ids = await rig.runs_in("waiting_delay", 2)

    chain.reorg(2, (direct, 1))
    await rig.reaches(ids[1], "orphaned")
    assert await rig.statuses() == ["waiting_delay", "orphaned"]
    chain.resend(inner)
    await rig.reaches(ids[1], "waiting_delay")
    await rig.skip_delays()
    assert await rig.runs_in("completed", 2) == ids
    assert sorted(credits(rig)) == [("alice", "native", 5), ("alice", "native", 8)]


async def test_an_address_that_is_handed_out_before_any_indexer_runs_is_watched(rig, chain):
    rig.variables["PHRASE"] = PHRASE
    await rig.apply(crediting(), on_order("{id: note, set: {}}"))
    await rig.start("executor", "admin")
    await ready(rig)
    Depositor(chain).coin(await derive(rig, "alice"), 5)
    chain.mine(2)
    await rig.start("indexer")
    await until(lambda: credits(rig) == [("alice", "native", 5)])


async def test_listing_the_token_that_mirrors_coin_and_rescanning_credits_nothing_again(rig, chain):
    alias = chain.deploy("CoinAsToken")
    rig.base["networks"]["main"]["coin_token"] = alias.address

    def hearing(tokens):
        return declared(Coin=alias), crediting(heard=f"to: customers, tokens: [{tokens}], internal: true")

    await start(rig, *hearing("native"))
    alice = await derive(rig, "alice")
    first = chain.head
    for count, tokens in enumerate(["native, Coin", "native"], start=1):
        chain.send(alias.functions.transfer(alice), value=count)
        await rig.runs_in("completed", count)
        await rig.apply(*hearing(tokens))
        await rig.change("cursors/credit/main/set", block=first)
        await rig.indexed()
        assert len(await rig.statuses()) == count
    assert credits(rig) == [("alice", "native", 1), ("alice", "Coin", 2)]


async def test_missed_traces_are_reported_for_each_workflow_until_its_own_rescan(rig, chain, proxy):
    wallet = chain.deploy("SmartWallet")
    proxy.habits = [Forbids("debug_traceBlockByHash", "trace_block")]
    heard = "to: customers, tokens: native, internal: true"
    await start(rig, crediting(heard=heard), crediting("{id: note, set: {}}", name="audit", heard=heard))
    alice = await derive(rig, "alice")
    first = chain.head
    for _ in range(2):
        chain.send(wallet.functions.pay(alice, 8), value=8)
        chain.mine(20)
        await rig.indexed()
    await rig.stop("indexer")
    proxy.habits = []
    await rig.start("indexer")
    await rig.change("cursors/audit/main/set", block=first)
    await rig.runs_in("completed", 2, "audit")
    await rig.indexed()
    findings = (await rig.get("doctor"))["findings"]
    assert [each["workflow"] for each in findings if each["kind"] == "no_traces"] == ["credit"]
