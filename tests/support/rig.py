"""One deployment for one test: its database, chain, project file and services."""

import asyncio
import itertools
import os
from contextlib import AsyncExitStack
from importlib import import_module
from uuid import uuid4

import httpx
from sqlalchemy import text

from rflow_engine.workflows import applying
from rflow_journal.database import Database
from rflow_project.loading import load_project
from rflow_runtime.serving import running
from rflow_runtime.settings import Settings
from rflow_values import exact_json
from tests.support import processes, projects
from tests.support.chain import HOT_KEY
from tests.support.waiting import until

TOKEN = "the-admin-token"


class Rig:
    """With None for a chain, its project has no network, signer or contract."""

    process_type = processes.Process
    run_command = staticmethod(processes.run)

    def __init__(self, folder, database_url, chain, sink):
        self.folder, self.chain, self.sink = folder, chain, sink
        self.database = Database(database_url, "rflow test")
        self.variables = {"DATABASE_URL": database_url, "RFLOW_TOKEN": TOKEN}
        self.base = {"name": "test", "vars": {"sink": sink.url}}
        if chain:
            self.variables |= {"MAIN_RPC": chain.url, "HOT_KEY": HOT_KEY}
            self.base |= projects.on_chain(chain)
        self.services, self.urls = {}, {}
        self.api = httpx.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60, verify=False)
        self._stacks, self._processes, self._numbers = {}, [], itertools.count()

    def write(self, *overlays):
        path, project = self.folder / "rflow.yaml", projects.merge(self.base, *overlays)
        for name, contract in self.base.get("contracts", {}).items():
            # Written inline, the three ABIs would be most of what each apply spends on reading YAML.
            if isinstance(abi := contract["abi"], list) and project["contracts"][name]["abi"] is abi:
                (self.folder / f"{name}.json").write_text(exact_json.dumps(abi))
                project = projects.merge(project, {"contracts": {name: {"abi": f"{name}.json"}}})
        path.write_text(exact_json.dumps(project))
        return path

    async def apply(self, *overlays, **options):
        file = load_project(self.write(*overlays), self.variables)
        plan = await self.database.transact(applying.apply, file, actor="test", **options)
        await until(
            lambda: (
                options.get("dry_run") or all(self._follows(s, plan.revision) for s in self.services.values())
            )
        )
        if any(name.startswith("indexer") for name in self.services):
            await self.cursors_placed()
        return plan

    @staticmethod
    def _follows(service, revision):
        return service.is_ready and service.revision.number == revision

    async def run(self, *overlays):
        """Applies the project, and starts the services that do its work."""
        await self.apply(*overlays)
        await self.start("indexer", "executor", "admin")

    async def start(self, *names, wait=True, **variables):
        """In this process. A second replica is named like executor:2."""
        for name in names:
            kind = name.partition(":")[0]
            service = getattr(import_module(f"rflow_{kind}.service"), kind.capitalize())(
                Settings(self.variables | variables)
            )
            self._stacks[name] = AsyncExitStack()
            self.urls[name] = (
                f"http://127.0.0.1:{await self._stacks[name].enter_async_context(running(service))}"
            )
            self.services[name] = service
        if "admin" in names:
            self.api.base_url = f"{self.urls['admin']}/v1"
        if wait:
            await until(lambda: all(self.services[name].is_ready for name in names))
            if "indexer" in names:
                await self.cursors_placed()

    async def stop(self, *names):
        for name in names:
            del self.services[name]
        await asyncio.gather(*(self._stacks.pop(name).aclose() for name in names))

    def spawn(self, *arguments, program=None, port=0, **variables):
        """As a process of its own, for tests that kill it."""
        log = self.folder / f"{arguments[0]}-{next(self._numbers)}.log"
        variables = {**self.variables, "RFLOW_LEASE": "2s", "RFLOW_PARENT_PID": str(os.getpid()), **variables}
        self._processes.append(self.process_type([*arguments, "--port", str(port)], variables, log, program))
        return self._processes[-1]

    async def command(self, *command, **variables):
        known = {"RFLOW_URL": self.urls["admin"]} if "admin" in self.urls else {}
        return await self.run_command(*command, cwd=self.folder, variables=self.variables | known | variables)

    async def close(self):
        for process in self._processes:
            process.kill()
        await self.api.aclose()
        await self.stop(*self._stacks)
        await self.database.close()

    async def sql(self, statement, **parameters):
        async def execute(db):
            result = await db.execute(text(statement), parameters)
            return result.all() if result.returns_rows else result.rowcount

        return await self.database.transact(execute)

    async def value(self, statement, **parameters):
        found = await self.sql(statement, **parameters)
        return found[0][0] if found else None

    async def cursors_placed(self):
        await until(
            lambda: self.value("SELECT count(*) = 0 FROM rflow.cursors WHERE active AND block IS NULL")
        )

    async def indexed(self):
        """Waits until every cursor has read the newest block."""
        behind = "SELECT count(*) = 0 FROM rflow.cursors WHERE active AND chain_id = :chain AND block < :head"
        await until(lambda: self.value(behind, chain=self.chain.chain_id, head=self.chain.head))

    async def get(self, path, **query):
        reply = await self.api.get(path, params=query)
        assert reply.status_code == 200, reply.text
        return reply.json()

    async def post(self, path, token=TOKEN, **fields):
        return await self.api.post(path, json=fields, headers={"Authorization": f"Bearer {token}"})

    async def change(self, path, **fields):
        """Applies a change, and gives the reply."""
        reply = await self.post(path, confirm=True, **fields)
        assert reply.status_code == 200, reply.text
        return reply.json()

    async def refusal(self, path, **fields):
        """The code that a change is refused with."""
        reply = await self.post(path, confirm=True, **fields)
        code = reply.json().get("code")
        assert reply.status_code == {"FORBIDDEN": 403, "INVALID_REQUEST": 422}.get(code, 409), reply.text
        return code

    async def trigger(self, workflow="job", **input):
        """Starts a manual workflow, and gives the id of its first run."""
        started = await self.change(f"workflows/{workflow}/trigger", input=input, key=str(uuid4()))
        return started["result"]["run_ids"][0]

    async def reaches(self, run_id, status):
        """Waits until this run has the status, and gives it as the API shows it."""
        await until(
            lambda: self.value(
                "SELECT status = :status FROM rflow.workflow_runs WHERE id = :id", status=status, id=run_id
            ),
            f"{run_id} to be {status}",
        )
        return await self.show(run_id)

    async def pending_approval(self):
        await until(lambda: self.value("SELECT true FROM rflow.approvals WHERE status = 'pending'"))
        return (await self.get("approvals"))["items"][0]

    async def skip_delays(self):
        """Moves the clock on for every run that waits for a time.

        A resume or an apply wakes sleeping runs for a moment, so this waits for any that an executor holds.
        """
        asleep = "CAST(progress->>'not_before' AS timestamptz) > now()"
        times = await self.value(
            f"SELECT array_agg(progress->>'not_before') FROM rflow.workflow_runs WHERE {asleep}"
        )
        left = f"{asleep} AND progress->>'not_before' = ANY(:times)"

        async def skipped():
            await self.sql(
                f"""UPDATE rflow.workflow_runs
                SET due_at = now(), progress = jsonb_set(progress::jsonb, '{{not_before}}', 'null')::json
                WHERE lease_owner IS NULL AND {left}""",
                times=times,
            )
            return not await self.sql(f"SELECT id FROM rflow.workflow_runs WHERE {left}", times=times)

        await until(skipped)

    async def incident(self, subject):
        """Waits for it to open, and gives its message."""
        query = "SELECT message FROM rflow.liveness_events WHERE subject = :subject AND resolved_at IS NULL"
        return await until(lambda: self.value(query, subject=subject), f"the incident {subject}")

    async def turns(self, name="executor", loop="sends of", count=3):
        """Waits until a loop has begun this many more turns, so that it has had its chance to act."""
        found = await until(
            lambda: next(
                (each for each in self.services[name].loops._running if each.name.startswith(loop)), None
            )
        )
        tick, seen = found._tick, []

        async def counted():
            seen.append(None)
            return await tick()

        found._tick = counted
        await until(lambda: found.nudge() or len(seen) > count)
        found._tick = tick

    async def keep_quiet_for(self, interval):
        """Moves the clock on for liveness."""
        for table, column in (
            ("boots", "booted_at"),
            ("workflows", "resumed_at"),
            ("workflow_runs", "created_at"),
        ):
            await self.sql(f"UPDATE rflow.{table} SET {column} = {column} - interval '{interval}'")

    async def open_incidents(self):
        return [
            subject
            for (subject,) in await self.sql(
                "SELECT subject FROM rflow.liveness_events WHERE resolved_at IS NULL ORDER BY seq"
            )
        ]

    async def statuses(self, workflow=None):
        """Of each run, oldest first."""
        found = await self.sql("SELECT status, workflow_name FROM rflow.workflow_runs ORDER BY seq")
        return [status for status, name in found if workflow in (None, name)]

    async def runs_in(self, status, count=1, workflow=None):
        """Waits until this many runs have the status, and gives their ids, oldest first."""

        async def enough():
            found = await self.sql(
                "SELECT id, workflow_name FROM rflow.workflow_runs WHERE status = :status ORDER BY seq",
                status=status,
            )
            ids = [str(run_id) for run_id, name in found if workflow in (None, name)]
            return len(ids) >= count and ids

        try:
            return await until(enough)
        except AssertionError:
            seen = await self.sql(
                "SELECT workflow_name, status, error, progress FROM rflow.workflow_runs ORDER BY status = 'completed', seq LIMIT 5"
            )
            sends = await self.sql(
                "SELECT nonce, status, waiting_for FROM rflow.sends WHERE status IN ('queued', 'pending') LIMIT 5"
            )
            problems = [service.loops.problems for service in self.services.values()]
            raise AssertionError(f"no {count} run(s) in {status}: {seen} {sends} {problems}") from None

    async def run_in(self, status, workflow=None):
        """Waits for a run with the status, and gives the newest as the API shows it."""
        return await self.show((await self.runs_in(status, workflow=workflow))[-1])

    async def show(self, run_id):
        run = await self.get(f"runs/{run_id}")
        return run | {"step": {step["id"]: step for step in run["steps"]}}

    async def dump(self):
        """Every row of the journal, as text."""
        tables = await self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'rflow'")
        return {
            name: sorted(row for (row,) in await self.sql(f"SELECT t::text FROM rflow.{name} t"))
            for (name,) in tables
        }
