"""The example that must survive a killed executor."""

import json
from datetime import UTC, datetime

import pytest
from standardwebhooks.webhooks import Webhook
from web3 import Web3

from tests.support.chain import HOT
from tests.support.effort import only_in_soak
from tests.support.examples import ONE, held
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("forks")


@only_in_soak
async def test_a_payroll_that_is_killed_midway_pays_199_once_and_a_retry_pays_the_one_that_reverted(
    rig, chain, sink, launch
):
    coin = chain.install("Coin", ONE)
    wallets = [Web3.to_checksum_address(f"0x{n + 0xBEEF:040x}") for n in range(200)]
    chain.send(coin.functions.give(HOT, 10**12))
    chain.send(coin.functions.refuse(wallets[120], True))
    await launch("payroll", services=("indexer", "admin"))
    doomed = rig.spawn("executor")
    body = json.dumps(
        {
            "month": "2030-01",
            "payees": [
                {"id": f"e-{n}", "wallet": wallet, "amount": "2500.50"} for n, wallet in enumerate(wallets)
            ],
        }
    )
    for delivery in ("first", "again"):
        now = datetime.now(UTC)
        proof = {
            "webhook-id": delivery,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(rig.variables["WEBHOOK_SECRET"]).sign(delivery, now, body),
        }
        (run_id,) = (
            await rig.api.post(f"{rig.urls['admin']}/hooks/payroll", content=body, headers=proof)
        ).json()["run_ids"]
    approval = await rig.pending_approval()
    assert approval["summary"].startswith("200 call(s), in all 500100000000 units of USDC on local")
    assert approval["totals"][0]["text"] == "500100 USDC on local"
    await rig.change(f"approvals/{approval['id']}/approve")
    await until(lambda: chain.nonce() > 60)
    doomed.kill()
    assert chain.nonce() < 199
    await rig.start("executor")
    assert (
        "1 of 200 item(s) failed. pay/item/e-120"
        in (await rig.reaches(run_id, "dead_letter"))["error"]["message"]
    )
    assert sorted(chain.payments(coin)) == sorted(
        (wallet, 2_500_500_000) for wallet in wallets if wallet != wallets[120]
    )
    chain.send(coin.functions.refuse(wallets[120], False))
    plan = (await rig.change(f"runs/{run_id}/retry"))["plan"]
    assert "items that were paid are not paid again: 199 of pay" in plan["warnings"]
    await rig.reaches(run_id, "completed")
    assert (chain.payments(coin)[199:], chain.nonce(), held(coin, HOT)) == (
        [(wallets[120], 2_500_500_000)],
        200,
        10**12 - 500_100_000_000,
    )
    assert len((await rig.get("approvals", all=True))["items"]) == 1
