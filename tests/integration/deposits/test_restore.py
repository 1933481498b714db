"""Deposits to addresses that a restored backup has never heard of."""

from tests.compat.journal.dumps import dump_journal, load_journal
from tests.support.deposits import COIN, Depositor, crediting, credits, derive, start, wallet
from tests.support.projects import on_order
from tests.support.waiting import until


async def test_after_a_restore_no_address_is_given_twice_and_no_deposit_is_missed(rig, chain, postgres):
    heard = {
        "contract": "Token",
        "name": "Transfer",
        "network": "main",
        "where": "${{ in_set('customers', trigger.args.to) }}",
    }
    await start(
        rig,
        crediting(heard="to: customers, tokens: native"),
        on_order("{id: note, set: {}}", "tested", trigger={"event": heard}),
    )
    await derive(rig, "before")
    backup = dump_journal(postgres, rig.variables["DATABASE_URL"])
    lost = {key: await derive(rig, key) for key in ("skipped", "imported", "last")}
    await rig.stop("indexer", "executor", "admin")
    await rig.sql("DROP SCHEMA rflow CASCADE")
    await load_journal(rig.variables["DATABASE_URL"], backup)
    for number, address in enumerate(lost.values(), start=1):
        Depositor(chain).coin(address, number * COIN)
    Depositor(chain).tokens(lost["imported"], 1)

    await rig.start("indexer", "executor", "admin")
    await rig.turns("indexer", "chain")
    assert await rig.refusal("address-sets/customers/derive", key="new") == "WRONG_STATE"
    assert "stopped_set" in [each["kind"] for each in (await rig.get("doctor"))["findings"]]
    await rig.change("address-sets/customers/add", address=lost["imported"], key="imported")
    assert await rig.refusal("address-sets/customers/derive", key="new") == "WRONG_STATE"
    await rig.change("address-sets/customers/resume", next_index=6)
    assert await derive(rig, "new") == wallet(6).address

    await rig.runs_in("completed", 1, "tested")
    held, _ = await rig.runs_in("dead_letter", 2)
    await until(lambda: credits(rig) == [("imported", "native", 2 * COIN)])
    assert (await rig.show(held))["error"]["kind"] == "unknown_customer"
    assert await rig.refusal(f"runs/{held}/retry") == "WRONG_STATE"
    await rig.change("address-sets/customers/add", address=lost["skipped"], key="skipped")
    assert (await rig.change("runs/retry", workflow="credit"))["result"]["run_ids"] == [held]
    await until(lambda: credits(rig)[1:] == [("skipped", "native", COIN)])
    assert await derive(rig, "skipped") == lost["skipped"]
