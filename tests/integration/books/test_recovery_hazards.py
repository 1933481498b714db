"""Restores after which a run would not make the same call, or would not wait."""

import pytest

from tests.compat.journal.dumps import load_journal
from tests.support.books import SERVICES, assert_books_agree, back_up, come_back, plan_of, queued, recover
from tests.support.carriers import SPARE, SPARE_KEY, paying, paying_orders, transfer
from tests.support.chain import ALICE, BOB
from tests.support.every_carrier import BATCH, BOOK_ORDER, every_signer
from tests.support.projects import merge, on_order
from tests.support.waiting import until

PRICE = f"{{id: price, read: {{network: main, contract: Token, function: balanceOf, args: ['{BOB}']}}}}"
WITH_SPARE = 'signers: {spare: {private_key: "${SPARE_KEY}"}}'


def pay(amount, step="id: pay", signer="hot", more=""):
    return f"{{{step}, {transfer(signer, 'trigger.args.to', amount, more)}}}"


BY_PRICE = on_order(f"[{PRICE}, {pay('steps.price.result')}]")
BRANCHES = [
    pay(amount, f"id: s{amount}, if: '${{{{ steps.price.result == {price} }}}}'")
    for amount, price in ((5, 100), (10, 101))
]
BY_BRANCH = on_order(f"[{PRICE}, {', '.join(BRANCHES)}]")
LESS_FEE = merge(on_order(pay("trigger.args.amount - vars.fee")), WITH_SPARE, "vars: {fee: 1}")
# Each has the backup's file, today's if that is another, and how many of the two orders are then held.
CHANGES = {
    "a price": (BY_PRICE, (), 1),
    "a branch": (BY_BRANCH, (), 1),
    "a var": (LESS_FEE, (LESS_FEE, "vars: {fee: 2}"), 2),
    "a signer": (LESS_FEE, (LESS_FEE, on_order(pay("trigger.args.amount - vars.fee", signer="spare"))), 2),
}


@pytest.mark.parametrize(("project", "today", "held"), CHANGES.values(), ids=CHANGES)
async def test_a_payment_that_would_be_another_now_is_held(rig, chain, postgres, project, today, held):
    rig.variables["SPARE_KEY"] = SPARE_KEY
    await rig.run(project)
    backup = back_up(rig, postgres)
    for count, price in enumerate((100, 101), start=1):
        chain.give(BOB, price)
        chain.order(count)
        await rig.runs_in("completed", count)
    await come_back(rig, backup, *today)
    await queued(rig, 2)
    await recover(rig)
    if "spare" in project.get("signers", ()):
        await recover(rig, "spare")
    await until(
        lambda: rig.value(
            "SELECT count(*) = :n FROM rflow.sends WHERE waiting_for::text LIKE '%is held%'", n=held
        )
    )
    await rig.turns()
    assert len(chain.payments()) == 2 and chain.nonce(SPARE) == 0


async def test_todays_file_with_a_new_signer_a_rename_and_no_batch_changes_nothing(rig, chain, postgres):
    async with every_signer(rig):
        await rig.run(on_order(f"[{BOOK_ORDER}, {pay('trigger.args.amount', more=BATCH)}]"))
        backup = back_up(rig, postgres)
        chain.orders(1, 3)
        await rig.runs_in("completed", 3)
        today = on_order(f"[{BOOK_ORDER}, {pay('trigger.args.amount')}]", "renamed", renamed_from="payout")
        rig.variables["NEW_KEY"] = "0x" + "e5" * 32
        await come_back(rig, backup, today, 'signers: {new: {private_key: "${NEW_KEY}"}}')
        await queued(rig, 3)
        assert (await recover(rig))["adopted"] == 3
        await rig.runs_in("completed", 3)
        assert [each["name"] for each in (await rig.get("status"))["signers"] if each["frozen"]] == ["new"]
    assert (
        len(chain.payments()) == len({each.headers["Idempotency-Key"] for each in rig.sink.at("/book")}) == 3
    )


async def test_a_list_goes_on_by_itself_and_its_timeout_waits_for_the_recovery(rig, chain, postgres):
    await rig.run(on_order(pay("item", "id: pay, timeout: 1h, for_each: [1, 2, 3, 4]")))
    first = chain.head + 1
    backup = back_up(rig, postgres)
    chain.order()
    await rig.runs_in("completed")
    await come_back(rig, backup)
    await queued(rig, 1)
    waiting = await rig.value("SELECT id FROM rflow.sends")
    await rig.sql(
        r"""UPDATE rflow.workflow_runs SET due_at = now(),
        progress = regexp_replace(progress::text, '"deadline":"\d{4}', '"deadline":"2001', 'g')::json"""
    )
    await until(lambda: rig.value("SELECT id <> :id FROM rflow.sends", id=waiting))

    assert await rig.refusal("signers/hot/recover", forget=["ALL"]) == "INVALID_REQUEST"
    (run_id,) = await rig.runs_in("waiting_tx")
    assert "MAY HAVE PAID" in (await rig.post(f"runs/{run_id}/cancel")).json()["plan"]["warnings"][0]
    assert (await recover(rig))["adopted"] == 1
    await rig.runs_in("completed")
    assert chain.payments() == [(ALICE, amount) for amount in (1, 2, 3, 4)]
    await assert_books_agree(rig, first)


async def test_a_pool_waits_if_a_dump_is_loaded_and_nobody_says_so(rig, chain, postgres):
    async with every_signer(rig):
        await rig.run(paying_orders("desk"))
        backup = back_up(rig, postgres)
        chain.order()
        await rig.runs_in("completed")
        await rig.stop(*SERVICES)
        await rig.sql("DROP SCHEMA rflow CASCADE")
        await load_journal(rig.variables["DATABASE_URL"], backup)
        await rig.sql("UPDATE rflow.leases SET expires_at = now()")
        await rig.start(*SERVICES)
        assert "rflow restored" in await until(lambda: rig.value("SELECT waiting_for FROM rflow.sends"))
    assert chain.nonce() + chain.nonce(SPARE) == 1


async def test_a_found_transaction_that_a_reorg_drops_leaves_no_gap(rig, chain, postgres):
    await rig.run(paying("hot"), paying_orders("hot"))
    chain.mine(3)
    await rig.indexed()
    backup = back_up(rig, postgres)
    await rig.reaches(await rig.trigger(amount=7), "completed")
    await come_back(rig, backup)
    await recover(rig)
    chain.reorg(1)
    chain.mine(70)
    run_id = await rig.trigger(amount=9)
    await until(chain.pool)
    assert (await recover(rig, cancel_pending=True))["pending"] == 1
    await rig.reaches(run_id, "completed")
    assert (await plan_of(rig))["details"]["without_run"] == [] and chain.payments() == [(ALICE, 9)]


async def test_a_proposal_that_a_scan_sees_executed_before_its_signer_does_is_booked_once(
    rig, chain, postgres
):
    async with every_signer(rig) as service:
        await rig.run(on_order(pay("trigger.args.amount", signer="board")))
        first = chain.head + 1
        backup = back_up(rig, postgres)
        chain.order()
        await until(lambda: service.unread)
        await come_back(rig, backup)
        await queued(rig, 1)
        assert (await recover(rig))["adopted"] == 1
        take_lease = """
            UPDATE rflow.leases SET owner = gen_random_uuid(), epoch = epoch + 1, expires_at = now() + interval '1h'
            WHERE name ILIKE '%' || :safe || '%' RETURNING true
        """
        await until(lambda: rig.value(take_lease, safe=service.safe.address))
        service.safe.execute(service.unread.pop())
        await recover(rig)
        await rig.sql("UPDATE rflow.leases SET expires_at = now() WHERE expires_at > now() + interval '30m'")
        await rig.runs_in("completed")
        await assert_books_agree(rig, first)
