"""Each example as `rflow init --template` writes it. Only its variables are filled in."""

import asyncio
import json

import pytest
from aiohttp import web

from rflow.local.anvil import running_anvil
from rflowctl.input_files import trigger_input
from tests.support.chain import ALICE, BOB, HOT, Chain
from tests.support.examples import FOUR, ONE, THREE, TWO, held
from tests.support.safe_service import API_KEY, SafeService
from tests.support.safes import ANN, Safe
from tests.support.sending import age_sends
from tests.support.sink import serving
from tests.support.waiting import until

ETHER = 10**18


@pytest.fixture
def far():
    with running_anvil("--accounts", "1", "--chain-id", "31338") as url:
        yield Chain(url)


async def test_the_sweep_asks_only_for_the_large_balance(rig, chain, far, launch):
    tokens = [each.install("Coin", address) for each in (chain, far) for address in (ONE, TWO)]
    amounts = [60_000 * 10**6, 5 * ETHER, 0, 7 * ETHER]
    for each, token, amount in zip((chain, chain, far, far), tokens, amounts, strict=True):
        each.send(token.functions.give(HOT, amount))
    await launch("sweep", far)
    await rig.trigger("sweep")
    await rig.runs_in("completed", 3)
    assert [held(token, THREE) for token in tokens] == [0, *amounts[1:]]
    await rig.change(f"approvals/{(await rig.pending_approval())['id']}/approve")
    await rig.runs_in("completed", 4)
    assert [(held(token, THREE), held(token, HOT)) for token in tokens] == [(amount, 0) for amount in amounts]


async def test_the_bridge_mints_when_attested_and_refunds_only_when_rejected(rig, chain, far, sink, launch):
    near_side, far_side = chain.install("Bridge", ONE), far.install("Bridge", ONE)
    chain.send(near_side.functions.give(HOT, 1000))
    await launch("bridge", far)
    runs = [await rig.trigger("bridge", to=ALICE, amount=amount) for amount in ("100", "20", "3")]
    replies = [(200, {"status": "complete", "attestation": "0x01"}), (200, {"status": "rejected"}), (503, {})]

    async def unseen(_):
        return web.Response(status=404)

    sink.default = unseen
    for run_id, (status, body) in zip(runs, replies, strict=True):
        burn = (await rig.reaches(run_id, "waiting_delay"))["step"]["burn"]["output"]["tx_hash"]
        sink.answer(
            f"/attester/attestations/{burn}", status, text=json.dumps(body), content_type="application/json"
        )

    async def settled():
        await rig.skip_delays()
        return await rig.statuses() == ["completed", "completed", "dead_letter"]

    await until(settled)
    assert (held(near_side, HOT), held(far_side, ALICE)) == (1000 - 100 - 3, 100)


async def test_two_keeper_runs_at_the_same_moment_harvest_once_and_again_an_hour_later(rig, chain, launch):
    strategy = chain.install("Strategy", ONE)
    await launch("keeper")
    await rig.start("executor:2")
    await rig.reaches(await rig.trigger("harvest"), "completed")
    chain.send(strategy.functions.earn(2 * ETHER))
    await asyncio.gather(rig.trigger("harvest"), rig.trigger("harvest"))
    await rig.runs_in("completed", 3)
    assert (await rig.reaches(await rig.trigger("harvest"), "completed"))["step"]["harvest"][
        "status"
    ] == "skipped"
    assert held(strategy, HOT) == 2 * ETHER
    await age_sends(rig, "1 hour")
    await rig.reaches(await rig.trigger("harvest"), "completed")
    assert held(strategy, HOT) == 4 * ETHER


async def test_the_guardian_stops_the_drain_of_a_vault_made_after_it_started(rig, chain, sink, launch):
    protocol = chain.install("Protocol", ONE)
    await launch("guardian")
    chain.send(protocol.functions.create())
    for amount in (ETHER, 100 * ETHER):
        chain.send(protocol.functions.withdraw(0, BOB, amount))
    await rig.runs_in("completed")
    with pytest.raises(AssertionError):
        chain.send(protocol.functions.withdraw(0, BOB, 500 * ETHER))
    assert (
        held(protocol, BOB),
        await rig.statuses(),
        "100 left the vault" in sink.at("/slack")[0].json["text"],
    ) == (101 * ETHER, ["completed"], True)


async def test_the_top_up_fills_only_the_wallets_that_are_low(rig, chain, launch):
    for wallet, balance in ((THREE, ETHER // 10), (FOUR, ETHER // 100)):
        chain.rpc("anvil_setBalance", wallet, hex(balance))
    await launch("gas-top-up")
    for _ in range(2):
        await rig.reaches(await rig.trigger("top-up"), "completed")
    assert ([chain.web3.eth.get_balance(wallet) for wallet in (TWO, THREE, FOUR)], chain.nonce()) == (
        [ETHER // 5, ETHER // 10, ETHER // 5],
        2,
    )


async def test_a_failed_payout_and_silence_both_page(rig, chain, sink, launch):
    coin, vault = chain.install("Coin", ONE), chain.install("Vault", TWO)
    chain.send(coin.functions.give(HOT, 10))
    await launch("paging", services=("indexer", "executor", "admin", "monitor"))
    for to, amount in ((ALICE, 7), (BOB, 11)):
        chain.send(vault.functions.withdraw(to, amount))
    await rig.runs_in("completed", 2)
    await rig.keep_quiet_for("6 hours")
    await until(lambda: len(sink.at("/pagerduty/v2/enqueue")) == 2 and sink.at("/heartbeat"))
    assert [page.json["payload"]["severity"] for page in sink.at("/pagerduty/v2/enqueue")] == [
        "error",
        "critical",
    ]
    assert (held(coin, ALICE), held(coin, BOB)) == (7, 0)


async def test_the_recurring_buy_remembers_its_price_and_a_replay_does_not_write_it_again(rig, chain, launch):
    market = chain.install("Exchange", ONE)
    await launch("recurring-buy")
    runs = []
    for price in (2000, 1900, 1899):
        chain.send(market.functions.setPrice(price))
        runs.append(await rig.trigger("buy"))
        await rig.reaches(runs[-1], "completed")
    await rig.reaches((await rig.change(f"runs/{runs[0]}/replay"))["result"]["new_run_id"], "completed")
    assert [log["args"]["spent"] for log in market.events.Bought.get_logs(from_block=0)] == [
        ETHER // 2,
        ETHER,
        ETHER // 2,
    ]
    assert [(each["key"], each["value"]) for each in (await rig.get("values"))["items"]] == [("price", 1899)]


async def test_the_merkle_payout_claims_each_share_with_a_proof_that_the_contract_takes(rig, chain, launch):
    distributor = chain.install("Distributor", ONE)
    await launch("merkle-payout")
    owners = [chain.web3.to_checksum_address(f"0x{1000 + number:040x}") for number in range(5)]
    run_id = await rig.trigger(
        "distribute", shares=[{"account": each, "amount": f"{n + 1}e18"} for n, each in enumerate(owners)]
    )
    await rig.change(f"approvals/{(await rig.pending_approval())['id']}/approve")
    assert (await rig.reaches(run_id, "completed"))["output"]["claims"] == 5
    assert [held(distributor, each) for each in owners] == [n * ETHER for n in range(1, 6)]


async def test_the_safe_treasury_pays_a_small_bill_at_once_and_a_large_one_when_it_is_signed(
    rig, chain, launch
):
    coin, safe = chain.install("Coin", ONE), Safe(chain, address=FOUR)
    safe.enable(HOT)
    chain.send(coin.functions.give(FOUR, 10**12))
    service = SafeService(safe)
    async with serving(service.handle) as url:
        rig.variables |= {"SAFE_SERVICE": url, "SAFE_KEY": API_KEY}
        await launch("safe-treasury")
        for to, amount in ((ALICE, "1200e6"), (BOB, "7000e6")):
            await rig.trigger("bill", to=to, amount=amount)
        service.confirm(ANN, (await until(service.open))[0])
        await rig.runs_in("completed", 2)
    assert (held(coin, ALICE), held(coin, BOB), len(service.proposals)) == (1200 * 10**6, 7000 * 10**6, 1)


async def test_the_batched_payroll_pays_its_spreadsheet_in_one_transaction(rig, chain, launch):
    coin = chain.install("Coin", ONE)
    chain.install("Spreader", "0xD152f549545093347A162Dce210e7293f1452150")
    chain.send(coin.functions.give(HOT, 10**12))
    await launch("batched-payroll")
    sheet = json.loads(trigger_input(None, [f"payees={rig.folder / 'payees.csv'}"]))
    for workflow, input in (("allow", {"amount": "1e12"}), ("payroll", sheet)):
        run_id = await rig.trigger(workflow, **input)
        await rig.change(f"approvals/{(await rig.pending_approval())['id']}/approve")
        await until(
            lambda: rig.sql("UPDATE rflow.sends SET created_at = now() - interval '1m' WHERE NOT final")
        )
        await rig.reaches(run_id, "completed")
    assert (held(coin, TWO), held(coin, THREE), chain.nonce()) == (2_500_500_000, 3_100_000_000, 2)


async def test_the_shop_redeems_a_voucher(rig, chain, launch):
    shop = chain.install("Shop", ONE)
    chain.send(shop.functions.give(HOT, 10**12))
    await launch("vouchers")
    run = await rig.reaches(await rig.trigger("voucher", id=17, holder=ALICE, amount="25e6"), "completed")
    chain.send(shop.functions.redeem(17, ALICE, 25 * 10**6, run["output"]["signature"]))
    assert (held(shop, ALICE), chain.nonce()) == (25 * 10**6, 0)
