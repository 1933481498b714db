"""`rflow restored` and `signers recover`, on real dumps."""

import pytest

from tests.support.books import (
    SERVICES,
    assert_books_agree,
    back_up,
    come_back,
    kinds,
    lines,
    plan_of,
    queued,
    reconciled,
    recover,
    restore,
)
from tests.support.carriers import paying, paying_orders, transfer
from tests.support.chain import ALICE, BOB, HOT
from tests.support.deposits import BOOK, COIN, COLD, Depositor, crediting, derive, start, sweep
from tests.support.every_carrier import BATCH, BOOK_ORDER, STEPS, WAYS, every_signer, paid_amounts
from tests.support.projects import PAY, merge, on_order
from tests.support.providers.nodes import NoOldState
from tests.support.safes import ANN
from tests.support.waiting import until


async def test_every_carriers_payments_are_adopted_and_a_proposal_in_the_queue_goes_on(rig, chain, postgres):
    async with every_signer(rig) as service:
        await rig.run(on_order(f"[{BOOK_ORDER}, {', '.join(STEPS)}]"))
        first = chain.head + 1
        backup = back_up(rig, postgres)
        ways = len(WAYS)
        chain.orders(1, 2 * ways)
        await until(lambda: service.unread)
        service.confirm(ANN, service.unread.pop())
        await rig.runs_in("completed", 2 * ways)
        chain.orders(2 * ways + 1, ways)
        await rig.runs_in("completed", 3 * ways - 1)
        await until(lambda: service.unread)
        before = {line["tx_hash"] for line in await lines(rig)}

        await restore(rig, backup)
        chain.orders(3 * ways + 1, 2)
        await rig.start(*SERVICES)
        await queued(rig, 3 * ways + 2)
        # The one with no run is the owners' own, which enabled the module.
        details = (await plan_of(rig, "spare"))["details"]
        assert [len(details[name]) for name in ("matched", "without_run", "held", "will_send")] == [
            3 * ways,
            1,
            0,
            2,
        ]
        assert await recover(rig, "desk", forget=[details["without_run"][0]["tx_hash"]]) == {
            "adopted": 3 * ways,
            "held": 0,
            "without_run": 0,
            "pending": 0,
            "frozen": False,
        }
        await rig.runs_in("completed", 3 * ways + 1)
        service.confirm(ANN, service.unread.pop())
        await rig.runs_in("completed", 3 * ways + 2)

        assert paid_amounts(service) == list(range(1, 3 * ways + 3)) and not service.unread
        assert (await assert_books_agree(rig, first))["unasked"] == []
        found = await lines(rig)
    assert before <= {line["tx_hash"] for line in found}
    transfers = [line for line in found if line["kind"] == "transfer"]
    assert sorted(line["raw_amount"] for line in transfers if line["run_id"]) == paid_amounts(service)
    keys = {(each.json["id"], each.headers["Idempotency-Key"]) for each in rig.sink.at("/book")}
    assert len(keys) == len({key for _, key in keys}) == 3 * ways + 2


async def test_a_call_with_no_run_holds_an_equal_payment_until_an_operator_decides(rig, chain, postgres):
    budget = "signers: {hot: {policy: {budgets: {token: Token, amount: 25, per: 1h}}}}"
    await rig.run(paying("hot"), budget)
    first = chain.head + 1
    backup = back_up(rig, postgres)
    for amount in (7, 8):
        await rig.reaches(await rig.trigger(amount=amount), "completed")
    await come_back(rig, backup)
    assert await recover(rig) == {"adopted": 0, "held": 0, "without_run": 2, "pending": 0, "frozen": False}
    assert kinds((await reconciled(rig, first))["differences"]) == ["no_run", "no_run"]
    assert "without_run" in [each["kind"] for each in (await rig.get("doctor"))["findings"]]

    again, another = await rig.trigger(amount=7), await rig.trigger(amount=8)
    await rig.reaches(await rig.trigger(amount=1), "completed")
    await until(lambda: rig.value("SELECT count(waiting_for) = 2 FROM rflow.sends"))
    assert "has an equal call and no run" in (await rig.show(again))["waiting_for"]
    # Each transaction is older than these triggers, so only a person can tell.
    plan = await plan_of(rig)
    assert (len(plan["details"]["held"]), plan["details"]["matched"]) == (2, [])
    assert await rig.refusal("signers/hot/recover", paid=[again], unpaid=[again]) == "INVALID_REQUEST"
    assert (await recover(rig, paid=[again], unpaid=[another]))["adopted"] == 1
    await rig.runs_in("completed", 3)
    assert [amount for _, amount in chain.payments()] == [7, 8, 1, 8]

    await recover(rig, forget=[plan["details"]["without_run"][1]["tx_hash"]])
    await assert_books_agree(rig, first)
    over = await rig.reaches(await rig.trigger(amount=10), "dead_letter")
    assert "the budget has" in over["error"]["message"]


async def test_a_batchs_payment_that_was_behind_an_approval_is_adopted_later(rig, chain, postgres):
    async with every_signer(rig):
        pay = transfer(
            "hot", "trigger.args.to", "trigger.args.amount", BATCH.replace("10, wait: 500ms", "3, wait: 1h")
        )
        await rig.run(on_order(f"{{id: pay, approval: {{if: '${{{{ trigger.args.amount > 2 }}}}'}}, {pay}}}"))
        first = chain.head + 1
        backup = back_up(rig, postgres)
        chain.orders(1, 3)
        await rig.change(f"approvals/{(await rig.pending_approval())['id']}/approve")
        await rig.runs_in("completed", 3)
        await come_back(rig, backup)
        await queued(rig, 2)
        assert (await recover(rig))["adopted"] == 2
        await rig.runs_in("completed", 2)
        assert [line["run_id"] is None for line in await lines(rig, token="Token")] == [False, False, True]

        await rig.change(f"approvals/{(await rig.pending_approval())['id']}/approve")
        await queued(rig, 1)
        assert (await recover(rig))["adopted"] == 1
        await rig.runs_in("completed", 3)
        found = await lines(rig)
        assert len(found) == 6 and all(line["run_id"] for line in found)
        await assert_books_agree(rig, first)

        # What was adopted is watched like any other send.
        chain.reorg(1)
        await until(
            lambda: (
                len(chain.payments()) == 3
                and rig.value("SELECT bool_and(was_undone AND status = 'confirmed') FROM rflow.sends")
            )
        )
        await assert_books_agree(rig, first)
    assert chain.payments() == [(ALICE, 1), (ALICE, 2), (ALICE, 3)] and chain.nonce() == 1


async def test_a_call_that_goes_by_a_price_is_left_to_a_person(rig, chain, postgres):
    price = f"{{id: price, read: {{network: main, contract: Token, function: balanceOf, args: ['{BOB}']}}}}"
    await rig.run(
        on_order(f"[{price}, {{id: pay, {transfer('hot', 'trigger.args.to', 'steps.price.result')}}}]")
    )
    backup = back_up(rig, postgres)
    chain.give(BOB, 100)
    chain.order()
    await rig.runs_in("completed")
    await restore(rig, backup)
    chain.give(BOB, 101)
    chain.order(2)
    await rig.start(*SERVICES)
    await queued(rig, 2)

    (held,) = (await plan_of(rig))["details"]["held"]
    assert "may have changed with the time" in held["why"]
    await recover(rig)
    await rig.runs_in("completed", 1)
    assert (await rig.show(held["run_id"]))["status"] == "waiting_tx"
    await recover(rig, paid=[held["run_id"]])
    run = await rig.reaches(held["run_id"], "completed")
    assert run["step"]["pay"]["transactions"][0]["call"]["args"]["amount"] == 100
    assert chain.payments() == [(ALICE, 100), (ALICE, 101)]


@pytest.mark.parametrize("races", [False, True])
async def test_what_the_key_has_pending_is_waited_for_or_raced(rig, chain, postgres, races):
    await rig.run(paying_orders("hot"))
    first = chain.head + 1
    backup = back_up(rig, postgres)
    await rig.stop("executor")
    chain.order(amount=5)
    chain.mine_on_demand(False)
    await rig.start("executor")
    await until(chain.pool)
    await come_back(rig, backup)
    await queued(rig, 1)

    result = await recover(rig, cancel_pending=races)
    assert (result["pending"], result["frozen"]) == (1, True)
    if races:
        await until(lambda: chain.pool()[0]["to"] == HOT.lower())
    chain.mine()
    chain.mine_on_demand(True)
    assert await recover(rig) == {
        "adopted": int(not races),
        "held": 0,
        "without_run": 0,
        "pending": 0,
        "frozen": False,
    }
    await rig.runs_in("completed")
    assert chain.payments() == [(ALICE, 5)]
    await assert_books_agree(rig, first)


async def test_a_send_in_flight_at_the_backup_and_those_after_it_are_found_without_old_state(
    rig, chain, postgres, proxy
):
    rig.base = merge(rig.base, "networks: {main: {gas: {bump_after: 200ms}}}")
    await rig.run(on_order(f"{{id: pay, send_transaction: {PAY}}}"))
    await rig.stop("executor")
    chain.order(amount=5)
    chain.mine_on_demand(False)
    await rig.start("executor")
    await until(chain.pool)
    await rig.stop("executor")
    backup, known = back_up(rig, postgres), chain.pool()[0]["hash"]
    await rig.start("executor")
    await until(lambda: chain.pool()[0]["hash"] != known)
    chain.mine()
    chain.mine_on_demand(True)
    for _ in range(2):
        chain.order(amount=5)
    await rig.runs_in("completed", 3)
    made = [
        (await rig.show(run_id))["step"]["pay"]["output"]["tx_hash"]
        for run_id in await rig.runs_in("completed")
    ]
    await restore(rig, backup)
    chain.mine(70)
    proxy.habits = [NoOldState(5)]
    await rig.start(*SERVICES)
    await queued(rig, 2)

    assert (await recover(rig))["adopted"] == 2
    runs = [await rig.show(run_id) for run_id in await rig.runs_in("completed", 3)]
    assert [run["step"]["pay"]["output"]["tx_hash"] for run in runs] == made and chain.nonce() == 3


async def test_sweeps_are_adopted_and_each_deposit_is_credited_under_its_first_key(rig, chain, postgres):
    await start(rig, crediting(BOOK, sweep()))
    alice, bob, customer = await derive(rig, "alice"), await derive(rig, "bob"), Depositor(chain)
    first = chain.head + 1
    backup = back_up(rig, postgres)
    customer.tokens(alice, 100)
    customer.coin(bob, COIN)
    await rig.runs_in("completed", 2)
    await restore(rig, backup)
    customer.tokens(alice, 50)
    await rig.start(*SERVICES)
    await rig.change("address-sets/customers/resume", next_index=2)
    await queued(rig, 3)

    assert (await recover(rig, "deposits"))["adopted"] == 2
    assert (await recover(rig, "hot"))["without_run"] == 0
    await rig.runs_in("completed", 3)
    assert chain.payments(by=alice) == [(COLD, 100), (COLD, 50)]
    assert len({each.headers["Idempotency-Key"] for each in rig.sink.at("/credits")}) == 3
    assert (await assert_books_agree(rig, first))["unasked"] == []


async def test_a_sweep_of_coin_whose_fee_rose_after_the_backup_is_still_its_runs(rig, chain, postgres):
    """The higher fee came out of its value, so what was mined is no call that the backup has."""
    rig.base = merge(rig.base, "networks: {main: {gas: {bump_after: 200ms}}}")
    await start(rig, crediting(sweep()))
    alice = await derive(rig, "alice")
    first = chain.head + 1
    await rig.stop("executor")
    Depositor(chain).coin(alice, COIN)
    chain.mine_on_demand(False)
    await rig.start("executor")
    await until(lambda: chain.pool(alice))
    await rig.stop("executor")
    backup, known = back_up(rig, postgres), await rig.value("SELECT min(value) FROM rflow.send_attempts")
    await rig.start("executor")
    await until(lambda: int(chain.pool(alice)[0]["value"], 16) < known)
    await restore(rig, backup)
    chain.mine()
    await rig.start(*SERVICES)

    await until(lambda: rig.value("SELECT status != 'pending' FROM rflow.sends"))
    assert (await recover(rig, "deposits"))["without_run"] == 0
    (run_id,) = await rig.runs_in("completed", 1)
    assert (
        int((await rig.show(run_id))["step"]["sweep"]["output"]["amount"])
        == chain.web3.eth.get_balance(COLD)
        < known
    )
    await assert_books_agree(rig, first)


async def test_a_member_that_was_frozen_for_its_own_sake_stays_so(rig, chain, postgres):
    async with every_signer(rig):
        await rig.run(paying("desk"))
        await rig.change("signers/spare/freeze", reason="it has leaked")
        await come_back(rig, back_up(rig, postgres))
        assert "signers recover hot" in (await rig.post("signers/hot/unfreeze")).json()["plan"]["warnings"][0]
        assert (
            "spare stays frozen: by admin: it has leaked, from before the restore"
            in (await plan_of(rig, "desk"))["warnings"]
        )
        await recover(rig, "spare")
        assert [each["name"] for each in (await rig.get("status"))["signers"] if each["frozen"]] == ["spare"]
