"""The console's data beside a million paid runs, which are copies of a real one and lie evenly over a year."""

import statistics
import time
from datetime import UTC, datetime, timedelta

from benchmarks.lab import Deployment, Figures, Lab, when
from rflow_journal.database import Database
from tests.support.carriers import payee, paying, transfer
from tests.support.chain import ALICE
from tests.support.projects import manual

_PAID = 1_000_000
_OTHERS = {"naps": 50_000, "waits": 50_000, "fails": 1000}
_ITEMS = 10_000
_EACH = "for_each: {items: '${{ trigger.input.rows }}', key: '${{ item[0] }}'}, approval: {}"
_PROJECT = (
    paying("hot"),
    manual("{id: nap, delay: 30d}", "naps"),
    manual("{id: hear, wait_for: {signal: go}}", "waits"),
    manual("{id: check, assert: {that: false}}", "fails"),
    manual(f"{{id: pay, {_EACH}, {transfer('hot', 'item[1]', 'item[2]')}}}", "payroll"),
    "signers: {hot: {policy: {budgets: {token: Token, amount: 1e30, per: 24h}}}}",
    "address_sets: {customers: {}}",
)
_AGO = f"({_PAID} - n) * interval '31.5s'"
# One address has a twentieth of the payments, and each other one has about ten. Digits alone need no checksum.
_PAYEE = f"CASE WHEN n % 20 = 0 THEN '{ALICE}' ELSE '0x' || lpad(CAST(n % 100001 AS text), 40, '0') END"
_HASH = "'0x' || md5(CAST(n AS text)) || md5(CAST(n AS text))"


def _id(column: str) -> str:
    """As a real one, it rises with time."""
    return f"CAST(lpad(to_hex(n), 12, '0') || left(md5({column} || ':' || n), 20) AS uuid)"


async def fill(rig: Deployment) -> None:
    await rig.apply(*_PROJECT)
    await rig.start("executor", "admin")
    originals = {name: await rig.trigger(name, amount=1, to=ALICE) for name in ("job", *_OTHERS)}
    await rig.trigger("payroll", rows=[[f"staff-{n}", payee(n), 10**18 + n] for n in range(_ITEMS)])
    await when(lambda: rig.value("SELECT true FROM rflow.approvals"))
    rig.chain.mine(70)
    await when(lambda: rig.value("SELECT bool_and(final) FROM rflow.sends"))
    await rig.stop("executor", "admin")
    await rig.database.close()
    rig.database = Database(
        rig.variables["DATABASE_URL"], "rflow benchmark", deadline=None, isolation="AUTOCOMMIT"
    )
    times = {
        name: f"{name} - {_AGO}"
        for name in ("created_at", "settled_at", "nonce_taken_at", "decided_at", "time")
    }
    of_run = {"run_id": _id("run_id"), "lineage_id": _id("lineage_id")}
    for name, count in (*_OTHERS.items(), ("job", _PAID)):
        own = {"id": _id("id"), "trigger_key": "'key:copy-' || n"}
        await rig.copy_rows("workflow_runs", count, f"id = '{originals[name]}'", **of_run, **times, **own)
        await rig.sql(
            "UPDATE rflow.run_tallies SET runs = runs + :count WHERE workflow_name = :name",
            count=count,
            name=name,
        )
    paid = f"run_id = '{originals['job']}'"
    await rig.copy_rows("step_attempts", _PAID, paid, **of_run)
    own = {
        "id": _id("id"),
        "external_id": _id("external_id"),
        "nonce": "n",
        "recipient": _PAYEE,
        "tx_hash": _HASH,
    }
    await rig.copy_rows("sends", _PAID, paid, **of_run, **times, **own)
    await rig.copy_rows("send_attempts", _PAID, send_id=_id("send_id"), tx_hash=_HASH)
    counterparty = f"CASE WHEN kind = 'transfer' THEN {_PAYEE} END"
    await rig.copy_rows(
        "ledger_lines",
        _PAID,
        **of_run,
        **times,
        send_id=_id("send_id"),
        counterparty=counterparty,
    )
    await rig.copy_rows(
        "operator_audit", _PAID, "kind = 'change' AND target = 'job'", plan_id="NULL", **times
    )
    await rig.sql("VACUUM ANALYZE")


async def measure(rig: Deployment) -> Figures:
    async def milliseconds(*paths: str) -> float:
        """Of the slowest of a page's reads, each as the median of five."""
        medians = []
        for path in paths:
            times = []
            for _ in range(5):
                started = time.monotonic()
                reply = (await rig.api.get(path)).raise_for_status()
                times.append(1000 * (time.monotonic() - started))
            assert not path.startswith("search") or reply.json()["items"], path
            medians.append(statistics.median(times))
        return max(medians)

    run_id = str(
        await rig.value(
            "SELECT id FROM rflow.workflow_runs WHERE workflow_name = 'job' AND trigger_key = 'key:copy-7'"
        )
    )
    tx_hash = await rig.value("SELECT tx_hash FROM rflow.sends WHERE run_id = :id", id=run_id)
    approval = await rig.value("SELECT id FROM rflow.approvals")
    today = datetime.now(UTC).date()
    week, month = (f"from={today - timedelta(days=days)}&to={today}" for days in (6, 30))
    runs = "lineages?limit=25"
    pages = {
        "search by an address": [f"search?q=0x{7:040}"],
        "search by an address with 50,000 payments": [f"search?q={ALICE}"],
        "search by a hash, a key or an id": [
            f"search?q={text}" for text in (tx_hash, "copy-7", run_id, run_id[-8:])
        ],
        "overview": [
            "status",
            "directory",
            "activity",
            *(f"lineages?limit=1&show={show}" for show in ("completed", "needs_repair")),
        ],
        "runs": [
            runs,
            f"{runs}&after=500000",
            f"{runs}&show=under_way&order=oldest",
            f"{runs}&show=any_failure",
        ],
        "a run": [f"lineages/{run_id}?items=25&payments=25", f"audit?run={run_id}"],
        "approvals": ["approvals?items=0&limit=25"],
        "problems": ["problems"],
        "ledger": [
            f"ledger/summary?by=day&{week}",
            f"ledger?order=newest&limit=25&{week}",
            "ledger/reconciliations",
        ],
        "wallets": ["budgets", "sends?pending=true&limit=25", "address-sets", "address-sets/customers"],
        "workflows": ["workflows/job", "values"],
        "audit": [
            "audit",
            "audit?actor=nobody",
            "audit?action=apply",
            f"audit?before={today - timedelta(days=300)}T00:00:00Z",
            "sign-ins",
        ],
    }
    figures = {f"page: {name}, ms": await milliseconds(*paths) for name, paths in pages.items()}
    review = f"approvals/{approval}/review?items=25"
    return figures | {
        "an approval of 10,000 items, ms": await milliseconds(review, f"{review}&q=staff-77"),
        "the ledger's totals for a month, ms": await milliseconds(f"ledger/summary?by=day&{month}"),
    }


async def pages(lab: Lab) -> Figures:
    if "console" not in lab.kept:
        async with lab.deployment() as rig:
            await fill(rig)
            lab.kept["console"] = rig.variables["DATABASE_URL"]
    async with lab.deployment(lab.kept["console"]) as rig:
        await lab.execute("CHECKPOINT")
        await rig.launch("admin")
        return await measure(rig)
