"""Whatever a node says of a broadcast, the payment is made once."""

import pytest

from tests.support.chain import ALICE, HOT
from tests.support.pools import Pool, Transaction
from tests.support.projects import PAYOUT
from tests.support.proxy import Hangup, Refusal, proxying
from tests.support.sending import age_attempts, waiting_for
from tests.support.waiting import until

BACKUP = "networks: {main: {rpc: ['${MAIN_RPC}', '${BACKUP_RPC}']}}"


@pytest.fixture(autouse=True)
def _no_pause_between_broadcasts(monkeypatch):
    for name in ("_REBROADCAST_EVERY", "_RETRY_REFUSED_AFTER"):
        monkeypatch.setattr(f"rflow_executor.sending.node_pool.{name}", 0)


async def paid_once(rig, count):
    await rig.runs_in("completed", count)
    assert (sorted(rig.chain.payments()), rig.chain.nonce()) == (
        [(ALICE, n) for n in range(1, count + 1)],
        count,
    )


async def test_a_transaction_that_is_mined_though_its_broadcast_failed_is_never_sent_anew(rig, chain, proxy):
    failures = [
        Hangup(),
        Refusal("FeeTooLow"),
        Refusal("<html>", status=502),
        Refusal("nonce too low", -32603),
        Refusal("a wording nobody has seen"),
        Refusal("insufficient funds"),
    ]

    async def keeps_it(raw):
        await proxy.ask("eth_sendRawTransaction", raw)
        raise failures[Transaction.of(raw).nonce]

    proxy.rules["eth_sendRawTransaction"] = keeps_it
    await rig.run(PAYOUT)
    for number in range(1, len(failures) + 1):
        chain.orders(number, 1)
        await paid_once(rig, number)


async def test_nonce_too_low_with_a_hidden_receipt_signs_nothing_new(rig, chain, proxy):
    async with proxying(chain.url) as backup:
        rig.variables["BACKUP_RPC"] = backup.url

        async def forwards(raw):
            await proxy.ask("eth_sendRawTransaction", raw)
            raise Refusal("already known")

        proxy.rules["eth_sendRawTransaction"] = forwards
        backup.refuse("eth_sendRawTransaction", "nonce too low")
        proxy.rules["eth_getTransactionReceipt"] = lambda _: None
        backup.refuse("eth_getTransactionReceipt", "transaction indexing is in progress")
        await rig.run(PAYOUT, BACKUP)
        chain.orders(1, 1)
        await until(chain.payments)
        await age_attempts(rig)
        await rig.turns(count=10)
        assert await rig.sql(
            "SELECT status, (SELECT count(*) FROM rflow.send_attempts) FROM rflow.sends"
        ) == [("pending", 1)]
        del backup.rules["eth_getTransactionReceipt"]
        await paid_once(rig, 1)
        await rig.stop(*rig.services)


async def test_a_rejection_under_an_internal_error_code_is_no_outage(rig, chain, proxy):
    proxy.refuse("eth_sendRawTransaction", "Transaction nonce too low", -32603)
    await rig.run(PAYOUT)
    chain.orders(1, 1)
    await waiting_for(rig, "nonce too low")
    assert (
        'rflow_rpc_errors_total{network="main"} 0.0'
        in (await rig.api.get(f"{rig.urls['executor']}/metrics")).text
    )
    proxy.rules.clear()
    await paid_once(rig, 1)


async def test_with_no_mempool_and_an_outage_the_lowest_nonce_is_always_tried_again(rig, chain, proxy):
    await rig.run(PAYOUT, "networks: {main: {max_in_flight: 5}}")
    proxy.refuse("eth_sendRawTransaction", "unavailable", status=503)
    chain.orders(1, 20)
    await until(lambda: proxy.calls["eth_sendRawTransaction"] >= 15)
    assert await rig.value("SELECT max(nonce) FROM rflow.sends") == 4
    Pool(proxy, "arbitrum")
    await paid_once(rig, 20)


async def test_a_stale_count_never_lowers_the_nonce(rig, chain, proxy):
    proxy.rules["eth_getTransactionCount"] = lambda address, _: proxy.ask(
        "eth_getTransactionCount", address, hex(chain.head - 2)
    )
    await rig.run(PAYOUT)
    for first in (1, 26):
        chain.orders(first, 25)
        await paid_once(rig, first + 24)


@pytest.mark.parametrize("has_backup", [False, True])
async def test_a_swallowed_transaction_goes_to_every_endpoint_and_then_changes_its_hash(
    rig, chain, proxy, has_backup
):
    swallowed = []

    async def swallows_the_first(raw):
        swallowed.append(raw)
        if raw == swallowed[0]:
            raise Refusal("already known")
        return await proxy.ask("eth_sendRawTransaction", raw)

    proxy.rules["eth_sendRawTransaction"], rig.variables["BACKUP_RPC"] = swallows_the_first, chain.url
    await rig.run(PAYOUT, BACKUP if has_backup else {})
    chain.orders(1, 1)
    await until(lambda: swallowed)
    if not has_backup:
        await age_attempts(rig)
    await paid_once(rig, 1)


async def test_a_stranger_at_our_nonce_freezes_the_signer_and_the_step_is_made_anew_only_when_void(
    rig, chain
):
    await rig.run(PAYOUT)
    chain.mine_on_demand(False)
    chain.orders(1, 1)
    chain.mine()
    await until(chain.pool)
    chain.send_with_hot_key(nonce=0)
    chain.mine_on_demand(True)
    chain.mine()
    run = await rig.run_in("dead_letter")
    assert (run["error"]["kind"], "does not know" in (await rig.get("status"))["signers"][0]["frozen"]) == (
        "replaced",
        True,
    )
    await rig.change(f"runs/{run['id']}/retry")
    await rig.change("signers/hot/unfreeze")
    chain.mine(2)
    await rig.runs_in("completed")
    assert (chain.payments(), chain.nonce(HOT)) == ([(ALICE, 1)], 2)
