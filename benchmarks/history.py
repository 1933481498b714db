"""The same work on an empty journal, a large one and a tenth of that. The rows are copies of real ones."""

import statistics
import time

from benchmarks.lab import Deployment, Figures, Lab, when
from benchmarks.workloads import THREE_SETS
from rflow_journal.database import Database
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.steps import StepAttemptTable
from rflow_journal.tables.waits import WaitTable
from tests.support.projects import manual

PROJECT = (
    THREE_SETS,
    manual("{id: nap, delay: 30d}", "naps"),
    manual(
        "{id: hear, wait_for: {event: {contract: Emitter, name: Message, network: main}, match: {id: '${{ trigger.input.n }}'}, timeout: 30d}}",
        "waits",
    ),
)
_COPY_ID = "CAST(md5(run.id || ':' || n) AS uuid)"


def _copies(model: type, source: str, **changes: str) -> str:
    names = [column.name for column in model.__table__.columns if column.name != "seq"]
    values = ", ".join(changes.get(name, f"{model.__tablename__}.{name}") for name in names)
    return f"INSERT INTO rflow.{model.__tablename__} ({', '.join(names)}) SELECT {values} FROM generate_series(1, :count) n, {source}"


async def _fill(rig: Deployment, settled: int) -> None:
    await rig.start("indexer", "executor")
    for name in ("job", "naps", "waits"):
        await rig.claim(name, 1)
    await rig.runs_in("completed")
    await rig.runs_in("waiting_delay")
    await when(lambda: rig.value("SELECT joined FROM rflow.waits"))
    await rig.stop("indexer", "executor")
    await rig.database.close()
    rig.database = Database(rig.variables["DATABASE_URL"], "rflow benchmark", deadline=None)
    for run_id, name in await rig.sql("SELECT id, workflow_name FROM rflow.workflow_runs"):
        given, run = (
            {"id": run_id, "count": settled if name == "job" else settled // 20},
            "rflow.workflow_runs run",
        )
        await rig.sql(
            _copies(
                RunTable,
                f"{run} JOIN rflow.workflow_runs USING (id) WHERE id = :id",
                id=_COPY_ID,
                lineage_id=_COPY_ID,
                trigger_key=f"'copy:' || {_COPY_ID}",
            ),
            **given,
        )
        await rig.sql(
            _copies(
                StepAttemptTable,
                f"{run} JOIN rflow.step_attempts ON run_id = id WHERE id = :id",
                run_id=_COPY_ID,
            ),
            **given,
        )
        own = {
            "id": "gen_random_uuid()",
            "run_id": _COPY_ID,
            "lineage_id": _COPY_ID,
            "match_digest": "md5(CAST(n AS text))",
        }
        await rig.sql(
            _copies(WaitTable, f"{run} JOIN rflow.waits ON run_id = run.id WHERE run.id = :id", **own),
            **given,
        )
    await rig.sql("UPDATE rflow.run_tallies SET runs = runs + :count", count=settled)
    rig.database = Database(
        rig.variables["DATABASE_URL"], "rflow benchmark", deadline=None, isolation="AUTOCOMMIT"
    )
    if settled:  # statistics of a table with three rows would slow the empty journal, and flatter the rest
        await rig.sql("VACUUM ANALYZE")
    await rig.database.close()
    rig.database = Database(rig.variables["DATABASE_URL"], "rflow benchmark")


async def _milliseconds(rig: Deployment, url: str) -> float:
    times = []
    for _ in range(5):
        started = time.monotonic()
        (await rig.api.get(url)).raise_for_status()
        times.append(1000 * (time.monotonic() - started))
    return statistics.median(times)


async def _log_to_run(rig: Deployment) -> float:
    number = time.time_ns()  # no other wait in the kept journal matches it
    run_id = await rig.trigger("waits", n=number)
    await when(lambda: rig.value("SELECT joined FROM rflow.waits WHERE run_id = :id", id=run_id))
    rig.chain.pass_time(5)
    rig.chain.message(number)
    started = time.monotonic()
    return 1000 * (
        await when(
            lambda: rig.value(
                "SELECT status = 'completed' FROM rflow.workflow_runs WHERE id = :id", id=run_id
            ),
            0.005,
        )
        - started
    )


async def as_it_grows(lab: Lab) -> Figures:
    """Each has a tenth as many runs parked, half on waits and half on delays."""
    figures = {}
    for settled in (0, 100_000, 1_000_000):
        async with lab.deployment(lab.kept.get(settled)) as rig:
            if settled not in lab.kept:
                await rig.apply(*PROJECT)
                await _fill(rig, settled)
                lab.kept |= {settled: rig.variables["DATABASE_URL"]} if settled else {}
            for table in ("blocks", "wait_scans", "leases"):  # each run has a chain of its own
                await rig.sql(f"DELETE FROM rflow.{table}")
            await lab.execute("CHECKPOINT")
            await rig.launch("admin", "indexer", "executor", "monitor")
            await rig.runs_per_second("job", 500)
            found = {
                "runs/s": await rig.runs_per_second("job", 20_000),
                "a log to its wait's run, ms": await _log_to_run(rig),
            }
            for path in ("state", "status", "runs", "runs?status=dead_letter", "runs?workflow=naps"):
                found[f"/v1/{path}, ms"] = await _milliseconds(rig, path)
            found["the monitor's /metrics, ms"] = await _milliseconds(rig, f"{rig.urls['monitor']}/metrics")
        if settled:
            found["runs/s as % of the empty journal's"] = 100 * found["runs/s"] / figures["0 settled: runs/s"]
        figures |= {f"{settled:,} settled: {name}": value for name, value in found.items()}
    return figures
