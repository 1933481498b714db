"""The examples that watch transfers and transactions, as `rflow init --template` writes them."""

import pytest

from tests.support.chain import ALICE, BOB, HOT
from tests.support.deposits import COIN, Depositor, derive, ready
from tests.support.examples import ONE, THREE, held
from tests.support.waiting import until

ZERO = bytes(32)
DAY = 86_400


@pytest.fixture
def timelock(chain):
    """OpenZeppelin's, with its storage, at the examples' address."""
    made = chain.deploy("openzeppelin:TimelockController", DAY, [chain.owner], [HOT], chain.owner)
    state = chain.rpc(
        "debug_traceTransaction",
        chain.web3.eth.get_block("latest")["transactions"][0].to_0x_hex(),
        {"tracer": "prestateTracer", "tracerConfig": {"diffMode": True}},
    )
    for slot, value in state["post"][made.address.lower()]["storage"].items():
        chain.rpc("anvil_setStorageAt", ONE, slot, value)
    chain.rpc("anvil_setCode", ONE, chain.web3.eth.get_code(made.address).to_0x_hex())
    return chain.web3.eth.contract(ONE, abi=made.abi)


async def test_the_exchange_credits_and_sweeps_a_token_and_coin_from_a_smart_wallet(rig, chain, sink, launch):
    usdc, wallet = chain.install("Coin", ONE), chain.deploy("SmartWallet")
    chain.send(usdc.functions.give(chain.owner, 10**9))
    await launch("exchange-deposits")
    await ready(rig)
    first, second = await derive(rig, "c-1"), await derive(rig, "c-2")
    await rig.change("address-sets/blocked/add", address=(blocked := Depositor(chain)).address)
    chain.send(usdc.functions.transfer(first, 25 * 10**6))
    chain.send(wallet.functions.pay(second, COIN), value=COIN)
    blocked.coin(await derive(rig, "c-3"), COIN)
    await rig.runs_in("completed", 2)
    await rig.runs_in("dead_letter")
    assert sorted((each.json["customer"], int(each.json["amount"])) for each in sink.at("/ledger")) == [
        ("c-1", 25 * 10**6),
        ("c-2", COIN),
    ]
    assert held(usdc, THREE) == 25 * 10**6 and 0.99 * COIN < chain.web3.eth.get_balance(THREE) < COIN


async def test_the_keeper_executes_when_the_chain_says_so_and_passes_over_what_was_cancelled(
    rig, chain, timelock, launch
):
    chain.give(ONE, 100)
    await launch("timelock")
    calls = [
        (chain.token.address, 0, chain.token.encode_abi("transfer", [to, amount]), ZERO, salt)
        for to, amount, salt in ((ALICE, 1, b"s" * 32), (ALICE, 2, ZERO), (BOB, 4, b"t" * 32))
    ]
    for call in calls:
        chain.send(timelock.functions.schedule(*call, DAY))
    await until(lambda: rig.value("SELECT count(*) = 3 FROM rflow.waits"))
    await rig.runs_in("waiting_delay", 2)
    chain.pass_time(3600)
    await rig.runs_in("waiting_delay", 3)
    chain.send(timelock.functions.cancel(timelock.functions.hashOperation(*calls[2]).call()))
    assert chain.nonce() == 0
    chain.pass_time(DAY)
    await rig.runs_in("completed", 3)
    assert (chain.balance(ALICE), chain.balance(BOB), chain.nonce()) == (3, 0, 2)


async def test_the_watch_pages_on_a_failed_admin_call_and_not_on_one_that_succeeds(
    rig, chain, sink, timelock, launch
):
    await launch("admin-watch")
    grant = timelock.encode_abi("grantRole", [ZERO, BOB])
    Depositor(chain, chain.owner).coin(ONE, 0, data=grant)
    intruder = Depositor(chain)
    assert intruder.coin(ONE, 0, data=grant)["status"] == 0
    await rig.runs_in("completed")
    (page,) = sink.at("/pagerduty/v2/enqueue")
    assert f"{intruder.address} tried grantRole" in page.json["payload"]["summary"]
    assert await rig.statuses() == ["completed"]
