"""Reading the ledger, reconciling, and restoring a backup."""

from rflow_engine import restoring
from tests.compat.journal.dumps import dump_journal, load_journal
from tests.support.waiting import until

SERVICES = ("indexer", "executor", "admin")


async def lines(rig, **filters):
    found = (await rig.get("ledger", limit=1000, **filters))["items"]
    return [line | {"raw_amount": int(line["raw_amount"])} for line in found]


async def job(rig, kind, **fields):
    reply = await rig.post(f"ledger/{kind}", **fields)
    assert reply.status_code == 202, reply.text

    async def ended():
        report = await rig.get(f"ledger/{kind}/{reply.json()['id']}")
        return report["status"] != "running" and report

    report = await until(ended)
    assert report["error"] is None, report["error"]
    return report


async def reconciled(rig, first, **fields):
    return await job(rig, "reconciliations", from_block=first, **fields)


async def assert_books_agree(rig, first):
    report = await reconciled(rig, first)
    assert report["agrees"], (report["differences"], report["unchecked"])
    return report


def kinds(findings):
    return sorted(each["kind"] for each in findings)


def back_up(rig, postgres):
    return dump_journal(postgres, rig.variables["DATABASE_URL"])


async def restore(rig, backup):
    """As the runbook has it, up to the start of the services."""
    await rig.stop(*list(rig.services))
    await rig.sql("DROP SCHEMA rflow CASCADE")
    await load_journal(rig.variables["DATABASE_URL"], backup)
    await rig.database.transact(restoring.note_restore, "test")
    await rig.sql("UPDATE rflow.leases SET expires_at = now()")  # a real restore outlasts them
    await rig.sql("UPDATE rflow.workflow_runs SET due_at = now() WHERE lease_owner IS NOT NULL")


async def queued(rig, count):
    await until(
        lambda: rig.value("SELECT count(*) = :count FROM rflow.sends WHERE status = 'queued'", count=count)
    )


async def come_back(rig, backup, *overlays):
    """With `overlays`, today's file differs from the backup's."""
    await restore(rig, backup)
    if overlays:
        await rig.apply(*overlays)
    await rig.start(*SERVICES)


async def plan_of(rig, signer="hot", **words):
    reply = await rig.post(f"signers/{signer}/recover", **words)
    assert reply.status_code == 200, reply.text
    return reply.json()["plan"]


async def recover(rig, signer="hot", **words):
    plan = await plan_of(rig, signer, **words)
    return (await rig.change(f"signers/{signer}/recover", plan_id=plan["id"], **words))["result"]
