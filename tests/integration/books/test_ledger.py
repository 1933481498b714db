"""The ledger's lines, read against the chain."""

import csv
import io
import json
from collections import Counter
from datetime import UTC, datetime

import pytest

from rflow_sdk import AsyncClient
from tests.support.books import assert_books_agree, job, lines
from tests.support.carriers import payee, paying, paying_a_list, rows
from tests.support.chain import ALICE, BOB, HOT
from tests.support.deposits import COIN, COLD, Depositor, crediting, derive, start, sweep, transactions
from tests.support.every_carrier import BATCH, every_signer
from tests.support.projects import calling, declared, manual, passing
from tests.support.rig import TOKEN
from tests.support.safes import ANN
from tests.support.waiting import until


def fees_on(chain, first):
    receipts = (
        chain.web3.eth.get_transaction_receipt(tx["hash"])
        for tx in transactions(chain)
        if tx["blockNumber"] >= first
    )
    return {
        each["transactionHash"].to_0x_hex(): each["gasUsed"] * each["effectiveGasPrice"] for each in receipts
    }


def booked_fees(found):
    fees = Counter()
    for line in found:
        fees[line["tx_hash"]] += line["raw_amount"] * (line["kind"] == "fee")
    return +fees


async def test_a_payment_is_a_transfer_and_a_fee_with_its_key_and_its_approver_and_outlives_retention(
    rig, chain
):
    await rig.run(
        paying("hot", step="approval: {}"),
        "{config: {retention: 1s}, networks: {main: {max_reorg_depth: 1}}}",
    )
    key = '=HYPERLINK("http://127.0.0.1"), é'
    run_id = (await rig.change("workflows/job/trigger", key=key, input={"amount": 15 * 10**17}))["result"][
        "run_ids"
    ][0]
    await rig.change(f"approvals/{(await rig.pending_approval())['id']}/approve")
    output = (await rig.reaches(run_id, "completed"))["step"]["pay"]["output"]
    await rig.sql("UPDATE rflow.workflow_runs SET settled_at = settled_at - interval '30 days'")
    chain.mine(3)
    await until(lambda: rig.value("SELECT final FROM rflow.sends"))
    await rig.start("monitor")
    await until(lambda: rig.value("SELECT pruned FROM rflow.workflow_runs"))

    mined_at = datetime.fromtimestamp(chain.web3.eth.get_block(output["block_number"])["timestamp"], UTC)
    transfer, fee = await lines(rig)
    assert transfer == {
        "time": mined_at.isoformat().replace("+00:00", "Z"),
        "network": "main",
        "signer": "hot",
        "account": HOT,
        "kind": "transfer",
        "token": chain.token.address,
        "symbol": "DEMO",
        "amount": "1.5",
        "raw_amount": 15 * 10**17,
        "counterparty": ALICE,
        "tx_hash": output["tx_hash"],
        "block_number": output["block_number"],
        "final": True,
        "workflow": "job",
        "key": key,
        "run_id": run_id,
        "step_id": "pay",
        "approved_by": ["admin"],
    }
    assert (fee["kind"], fee["token"], fee["symbol"], fee["counterparty"]) == ("fee", "native", None, None)
    assert booked_fees([fee]) == fees_on(chain, output["block_number"])

    sheet = list(csv.DictReader(io.StringIO((await rig.api.get("ledger/export")).text)))
    assert list(sheet[0]) == list(transfer) and (sheet[0]["key"], sheet[0]["amount"]) == (f"'{key}", "1.5")
    async with AsyncClient(rig.urls["admin"], TOKEN) as client:
        exported = b"".join([piece async for piece in client.export_ledger(format="jsonl")]).splitlines()
    assert [json.loads(line)["key"] for line in exported] == [key, key]
    first = await rig.get("ledger", limit=1)
    assert [line["kind"] for line in (await rig.get("ledger", after=first["next"]))["items"]] == ["fee"]

    day = mined_at.date().isoformat()
    wanted = {
        "from": day,
        "to": day,
        "token": "Token",
        "counterparty": ALICE.lower(),
        "signer": "hot",
        "workflow": "job",
    }
    assert await lines(rig, **wanted) == [transfer]
    assert await lines(rig, counterparty=BOB) == await lines(rig, to="2001-01") == []
    for wrong in (
        {"signer": "hto"},
        {"workflow": "jbo"},
        {"token": "Tokn"},
        {"from": "20260101"},
        {"timezone": "Mars/Base"},
        {"network": "x"},
    ):
        assert (await rig.api.get("ledger", params=wrong)).status_code == 422
    balances = (await job(rig, "balances", at=day))["balances"]
    assert {each["symbol"]: int(each["raw_closing"]) for each in balances} == {
        None: chain.web3.eth.get_balance(HOT),
        "DEMO": chain.balance(HOT),
    }


async def test_every_carrier_books_each_payment_once_and_its_fees_exactly(rig, chain):
    async with every_signer(rig) as service:
        names = ("desk", "treasury", "board")
        await rig.run(
            *(paying_a_list(name, BATCH, name=name) for name in names), paying("treasury", token=None)
        )
        first = chain.head + 1
        for place, name in enumerate(names):
            await rig.trigger(name, rows=rows((payee(place), amount) for amount in (7, 7, 9)))
        await rig.trigger(amount=5, to=HOT)
        await until(lambda: service.unread)
        service.confirm(ANN, service.unread.pop())
        await rig.runs_in("completed", 4)

        report = await assert_books_agree(rig, first)
        found = await lines(rig)
    assert report["unasked"] == [] and booked_fees(found) == fees_on(chain, first)
    for place, name in enumerate(names):
        own = [line for line in found if line["workflow"] == name]
        assert Counter(line["kind"] for line in own) == {"transfer": 3, "fee": 3}
        paid = [
            (line["counterparty"], line["raw_amount"], line["signer"])
            for line in own
            if line["kind"] == "transfer"
        ]
        assert sorted(paid) == [(payee(place), amount, name) for amount in (7, 7, 9)]
    coin = [(line["kind"], line["account"], line["signer"]) for line in found if line["raw_amount"] == 5]
    assert coin == [("transfer", service.safe.address, "treasury"), ("receipt", HOT, "hot")]
    totals = (await rig.get("ledger/summary", by="counterparty", token="Token"))["items"]
    assert [(each["lines"], each["raw_amount"]) for each in totals] == [(3, 23)] * 3


async def test_lines_are_what_receipts_show_and_a_token_that_says_nothing_gets_no_decimals(rig, chain):
    soft, via = chain.deploy("SoftToken"), chain.deploy("Spreader")
    chain.send(soft.functions.set(4, HOT, 100))  # it never logs
    steps = [
        calling("Token", "approve", f"{via.address}, 30"),
        calling("Via", "disperseTokenSimple", f"{chain.token.address}, [{ALICE}, {BOB}], [10, 20]"),
        calling("Soft", "transfer", f"{ALICE}, 60"),
    ]
    project = (
        declared(Soft=soft, Via=via),
        manual(f"[{', '.join(f'{{id: s{n}, {step}}}' for n, step in enumerate(steps))}]"),
    )
    await rig.run(*project)
    first = chain.head + 1
    await rig.reaches(await rig.trigger(), "completed")

    moved = [line for line in await lines(rig) if line["kind"] != "fee"]
    assert [(line["kind"], line["counterparty"], line["raw_amount"]) for line in moved] == [
        ("allowance", via.address, 30),
        ("transfer", ALICE, 10),
        ("transfer", BOB, 20),
        ("transfer", ALICE, 60),
    ]
    assert (moved[3]["symbol"], moved[3]["amount"]) == (None, None)
    await assert_books_agree(rig, first)
    await rig.apply(
        *project, "{contracts: {Soft: {decimals: 2, symbol: SFT}}, networks: {main: {symbol: ETH}}}"
    )
    assert [(line["symbol"], line["amount"]) for line in await lines(rig, token="Soft")] == [("SFT", "0.6")]
    assert {line["symbol"] for line in await lines(rig, token="native")} == {"ETH"}


@pytest.mark.parametrize("fate", ["reverts", "is raced"])
async def test_a_send_that_pays_nothing_has_only_its_fee(rig, chain, fate):
    await rig.run(manual(f"{{id: go, {passing(1)}}}"))
    first = chain.head + 1
    chain.mine_on_demand(False)
    run_id = await rig.trigger()
    await until(chain.pool)
    if fate == "reverts":
        chain.shut_gate(True)
    else:
        await rig.change("signers/hot/freeze", cancel_pending=True)
        await until(lambda: chain.pool()[0]["to"] == HOT.lower())
    chain.mine()
    await rig.reaches(run_id, "dead_letter")
    found = await lines(rig)
    assert len(found) == 1 and booked_fees(found) == fees_on(chain, first)
    await assert_books_agree(rig, first)


async def test_a_deposit_is_booked_once_with_its_sweep_and_leaves_with_its_block(rig, chain):
    audit = crediting(
        "{id: note, set: {}}", name="audit", heard=f"to: [customers, '{BOB}'], tokens: [native, Token]"
    )
    await start(rig, crediting(sweep(), heard="to: customers, tokens: Token"), audit)
    alice, customer = await derive(rig, "alice"), Depositor(chain)
    first = chain.head + 1
    customer.tokens(alice, 100)
    customer.tokens(BOB, 1)  # it is watched, and not ours
    await rig.runs_in("completed", 3)
    found = [line for line in await lines(rig) if line["kind"] != "fee"]
    assert [(line["kind"], line["signer"], line["account"], line["counterparty"]) for line in found] == [
        ("receipt", "deposits", alice, customer.address),
        ("transfer", "hot", HOT, alice),
        ("receipt", "deposits", alice, HOT),
        ("transfer", "deposits", alice, COLD),
    ]
    assert found[0]["run_id"] in await rig.runs_in("completed") and not found[0]["final"]
    assert (await assert_books_agree(rig, first))["unasked"] == []

    async def has_coin():
        return COIN in [line["raw_amount"] for line in await lines(rig)]

    async def lacks_coin():
        return not await has_coin()

    raw = chain.raw(customer.coin(alice, COIN))
    await until(has_coin)
    chain.reorg(1)
    await until(lacks_coin)
    chain.resend(raw)
    await until(has_coin)
    await assert_books_agree(rig, first)
