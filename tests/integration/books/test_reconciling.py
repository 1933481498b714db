"""`ledger reconcile`, and `config.monitoring.reconcile`."""

import json
from datetime import UTC, datetime

from tests.support.books import assert_books_agree, job, kinds, lines, reconciled
from tests.support.carriers import paying
from tests.support.chain import ALICE, BOB, HOT
from tests.support.deposits import Depositor, derive, start, sweeping
from tests.support.every_carrier import every_signer
from tests.support.projects import calling, manual
from tests.support.providers.limits import NarrowRanges
from tests.support.providers.nodes import NoOldState, Pruned
from tests.support.waiting import until


async def pay(rig, *amounts, workflow="job"):
    for amount in amounts:
        await rig.reaches(await rig.trigger(workflow, amount=amount), "completed")


async def test_each_way_to_differ_is_named_and_money_that_came_unasked_is_no_fault(rig, chain, proxy):
    thief = Depositor(chain)
    allow = manual(f"{{id: allow, {calling('Token', 'approve', f'{thief.address}, 50')}}}", "allow")
    await rig.run(paying("hot"), allow)
    first = chain.head + 1
    await pay(rig, 1, 2, 3, 4)
    await pay(rig, 0, workflow="allow")
    thief.tokens(HOT, 77)
    thief.coin(HOT, 88)
    proxy.habits = [NarrowRanges(3)]
    report = await assert_books_agree(rig, first)
    assert (
        sorted(each["raw_amount"] for each in report["unasked"]) == [77, 88] and report["transactions"] == 5
    )

    chain.send(chain.token.functions.transferFrom(HOT, BOB, 40), thief.address)
    stolen = chain.send_with_hot_key(
        to=chain.token.address, value=0, data=chain.token.encode_abi("transfer", [BOB, 9])
    )
    await rig.sql(
        "DELETE FROM rflow.send_attempts WHERE send_id IN (SELECT id FROM rflow.sends WHERE nonce = 0)"
    )
    await rig.sql("DELETE FROM rflow.sends WHERE nonce = 0")
    await rig.sql("DELETE FROM rflow.ledger_lines WHERE amount = 2")
    await rig.sql("UPDATE rflow.ledger_lines SET amount = 33 WHERE amount = 3")
    await rig.sql("UPDATE rflow.sends SET tx_hash = :made_up WHERE nonce = 3", made_up="0x" + "12" * 32)
    report = await reconciled(rig, first)
    found = sorted((each["kind"], each["raw_amount"] or 0) for each in report["differences"])
    assert not report["agrees"] and not report["unchecked"]
    assert found == [
        ("allowance_used", 40),
        ("not_on_chain", 0),
        ("not_on_chain", 33),
        ("unknown_transaction", 0),
        ("unknown_transaction", 0),
        ("unknown_transaction", 0),
        ("unknown_transfer", 1),
        ("unknown_transfer", 9),
        ("wrong_line", 2),
        ("wrong_line", 3),
    ]
    assert stolen.to_0x_hex() in [each["tx_hash"] for each in report["differences"]]


async def test_a_balance_that_shrinks_with_no_trace_and_a_safe_that_acts_without_us_differ(rig, chain):
    async with every_signer(rig) as service:
        safe = service.safe
        await rig.run(paying("treasury"))
        first = chain.head + 1
        await pay(rig, 5)
        await assert_books_agree(rig, first)
        chain.mine()
        chain.give(HOT, chain.balance(HOT) - 6)
        safe.execute(safe.fields(chain.token.address, data=chain.token.encode_abi("transfer", [ALICE, 8])))
        report = await reconciled(rig, first)
        assert sorted(
            (each["kind"], each["account"], each["raw_amount"]) for each in report["differences"]
        ) == [
            ("balance", HOT, 6),
            ("unknown_transaction", safe.address, None),
            ("unknown_transfer", safe.address, 8),
        ]
        assert (await reconciled(rig, first, signer="spare"))["agrees"]


async def test_what_the_node_cannot_show_is_unchecked_and_never_agreed(rig, chain, proxy):
    await rig.run(paying("hot"))
    first = chain.head + 1
    await pay(rig, 1)
    chain.mine(5)
    proxy.habits = [NoOldState(2)]
    proxy.refuse("eth_getLogs", "the method is not allowed")
    report = await reconciled(rig, first, to_block=chain.head + 10)
    assert not report["agrees"] and report["differences"] == []
    assert kinds(report["unchecked"]) == ["balance", "balance", "blocks", "logs", "nonces"]


async def test_unattended_it_needs_no_old_state_and_its_incident_lasts_until_an_operator_has_looked(
    rig, chain, proxy
):
    proxy.habits = [NoOldState(2)]
    await rig.run(paying("hot"), "config: {monitoring: {reconcile: 1h}}")

    async def next_round():
        await until(lambda: rig.value("SELECT bool_and(status = 'done') FROM rflow.chain_jobs"))
        count = len((await rig.get("ledger/reconciliations"))["items"])
        await rig.sql("UPDATE rflow.chain_jobs SET created_at = created_at - interval '1h'")
        await rig.turns(loop="chain jobs", count=1)
        await until(
            lambda: rig.value("SELECT count(*) > :n FROM rflow.chain_jobs WHERE status = 'done'", n=count)
        )
        return (await rig.get("ledger/reconciliations"))["items"][0]

    await pay(rig, 1)
    await next_round()
    await pay(rig, 2, 3, 4, 5)
    assert (await next_round())["agrees"] and await rig.open_incidents() == []

    await next_round()  # it has no new block
    chain.send_with_hot_key()
    block = chain.head
    chain.mine(4)
    await next_round()
    chain.mine(3)
    assert (await next_round())["agrees"]
    assert "nonce 5 was used" in await rig.incident(f"__ledger:main:{block}")
    (finding,) = [each for each in (await rig.get("doctor"))["findings"] if each["kind"] == "ledger_differs"]
    assert finding["hint"].endswith(f"--from-block {block} --to-block {block + 4}")
    late = await reconciled(rig, block, to_block=block + 4)
    assert "unknown_transaction" in kinds(late["differences"]) and late["unchecked"]
    assert await rig.open_incidents() == []


async def test_blocks_that_are_not_confirmed_or_not_there_or_pruned_are_unchecked(rig, chain, proxy):
    await rig.run(paying("hot"))
    chain.mine(140)
    first = chain.head - 135
    await pay(rig, 1)
    chain.mine(70)
    proxy.habits = [Pruned(chain.head - 5)]
    report = await reconciled(rig, first)
    assert report["differences"] == [] and "no_receipt" in kinds(report["unchecked"])

    proxy.habits = []
    assert kinds((await reconciled(rig, 10**9))["unchecked"]) == ["blocks"]
    await rig.apply(paying("hot"), "networks: {main: {confirmations: 3}}")
    chain.send_with_hot_key()
    chain.pass_time(100)
    ended = datetime.fromtimestamp(chain.web3.eth.get_block("latest")["timestamp"], UTC).isoformat()
    report = await job(rig, "reconciliations", **{"from": "2020-01-01", "to": ended})
    assert "blocks" in kinds(report["unchecked"])


async def test_an_unattended_round_reads_again_what_a_reorg_has_replaced(rig, chain):
    await rig.run(paying("hot"), "config: {monitoring: {reconcile: 100ms}}")
    # The first round begins at its own second, which may be later than that of a block mined just before.
    await until(lambda: rig.value("SELECT bool_or(status = 'done') FROM rflow.chain_jobs"))
    raw = chain.raw({"transactionHash": chain.send_with_hot_key()})
    await until(rig.open_incidents)
    chain.reorg(1)
    chain.mine(3)
    await until(
        lambda: rig.value(
            "SELECT max((result->'ranges'->0->>'to_block')::int) = :head FROM rflow.chain_jobs",
            head=chain.head,
        )
    )
    await rig.sql("UPDATE rflow.liveness_events SET resolved_at = now()")
    chain.reorg(2, (raw, 0))
    await until(rig.open_incidents)


async def test_a_derived_address_is_its_own_signers_under_any_name(rig, chain):
    other = '{signers: {first: {hd: {phrase: "${PHRASE}", path: "m/44\'/60\'/1\'/0"}}}, address_sets: {a: {derive: first}}}'
    await start(rig, other, sweeping())
    address = await derive(rig, "alice")
    first = chain.head + 1
    Depositor(chain).tokens(address, 100)
    await rig.reaches(await rig.trigger(address=address, token="Token"), "completed")
    assert {line["signer"] for line in await lines(rig) if line["account"] == address} == {"deposits"}
    await rig.apply(other, json.loads(json.dumps(sweeping()).replace('"deposits"', '"vault"')))
    assert len(await lines(rig, signer="vault")) == 3
    assert (await reconciled(rig, first, signer="vault"))["transactions"] == 1
