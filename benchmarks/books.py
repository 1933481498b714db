"""Exporting a large ledger, and what a reconciliation asks of the node."""

import time

from benchmarks.lab import Deployment, Figures, Lab, peak_megabytes, when
from benchmarks.providers import behind
from tests.support.books import assert_books_agree
from tests.support.carriers import paying, paying_orders
from tests.support.providers.provider import Provider

_PAYMENTS = 500_000  # each has two lines


async def _copy_one_payment(rig: Deployment) -> None:
    """Each copy has a run, a send and lines of its own, in blocks of a hundred."""
    await rig.reaches(await rig.trigger(amount=1234567), "completed")
    run, send = "md5('run' || n)::uuid", "md5('send' || n)::uuid"
    copies = _PAYMENTS - 1
    await rig.copy_rows("workflow_runs", copies, id=run, lineage_id=run, trigger_key="'key:payout-' || n")
    await rig.copy_rows(
        "sends", copies, id=send, external_id=send, run_id=run, lineage_id=run, nonce="n", final="true"
    )
    await rig.copy_rows(
        "ledger_lines",
        copies,
        send_id=send,
        run_id=run,
        time="time - n / 100 * interval '2s'",
        amount="amount + n",
    )
    await rig.sql("ANALYZE")


async def exporting(lab: Lab) -> Figures:
    if "ledger" not in lab.kept:
        async with lab.deployment() as rig:
            await rig.apply(paying("hot"))
            await rig.launch("executor", "admin")
            await _copy_one_payment(rig)
            lab.kept["ledger"] = rig.variables["DATABASE_URL"]
    figures = {}
    async with lab.deployment(lab.kept["ledger"]) as rig:
        (admin,) = await rig.launch("admin")
        for form in ("csv", "jsonl"):
            started = time.monotonic()
            ended = await rig.command("rflowctl", "ledger", "export", "--format", form, "-o", "ledger")
            figures[f"a million lines as {form}, s"] = time.monotonic() - started
            with (rig.folder / "ledger").open() as file:
                assert ended.returncode == 0 and sum(1 for _ in file) == 2 * _PAYMENTS + (form == "csv"), (
                    ended.stderr
                )
            (rig.folder / "ledger").unlink()
        return figures | {"admin's peak, MB": peak_megabytes(admin)}


async def _calls_to_reconcile(rig: Deployment, provider: Provider, first: int) -> int:
    """The send loop is at rest by then, since all is final."""
    rig.chain.mine(70)
    await when(lambda: rig.value("SELECT bool_and(final) FROM rflow.sends"))
    before = provider.served
    await assert_books_agree(rig, first)
    return provider.served - before


async def reconciling(lab: Lab) -> Figures:
    """anvil keeps the state of 3,600 blocks, and the opening balances must be among those."""
    async with behind(lab) as (rig, provider):
        chain = rig.chain
        await rig.apply(paying_orders("hot"))
        await rig.launch("executor", "admin")
        first = chain.head + 1

        async def pay(count: int) -> None:
            (indexer,) = await rig.launch("indexer")
            before = await rig.completed("payout")
            chain.orders(before + 1, count)

            async def is_paid() -> bool:
                return await rig.completed("payout") == before + count

            await when(is_paid)
            indexer.kill()
            await rig.sql("DELETE FROM rflow.leases WHERE name LIKE 'indexer%'")

        await pay(12)
        few = await _calls_to_reconcile(rig, provider, first)
        await pay(108)
        many = await _calls_to_reconcile(rig, provider, first)
        blocks = chain.head - first
        for _ in range(9):
            chain.mine(blocks)
        long = await _calls_to_reconcile(rig, provider, first)
    return {
        "calls for 12 transactions": few,
        "calls for 120": many,
        "calls for those 120 in ten times the blocks": long,
        "ten times the blocks, % of the calls": 100 * long / many,
    }
