"""Ponder's backfill of the same logs, with a row for each in the same Postgres."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

import asyncpg
import httpx

from benchmarks.lab import Lab, when
from rflow.local import npm
from rflow.local.ports import free_port
from tests.support.chain import Chain
from tests.support.processes import Process

VERSION = "0.16.6"  # later ones need Node.js 22

_CONFIG = """
import { createConfig } from "ponder";
export default createConfig(%s);
"""
_FILES = {
    "package.json": '{"type": "module"}',
    "ponder.schema.ts": """
import { onchainTable } from "ponder";
export const orders = onchainTable("orders", (t) => ({ id: t.bigint().primaryKey(), to: t.hex(), amount: t.bigint() }));
""",
    "src/index.ts": """
import { ponder } from "ponder:registry";
import { orders } from "ponder:schema";
ponder.on("Emitter:Order", async ({ event, context }) => { await context.db.insert(orders).values(event.args); });
""",
    "src/api/index.ts": 'import { Hono } from "hono"; export default new Hono();',
}


async def logs_per_second(lab: Lab, chain: Chain, blocks: range, count: int) -> float:
    """From when Ponder has built its app and answers, until it says that it is ready."""
    modules = npm.installed("ponder", VERSION)
    folder = Path(tempfile.mkdtemp(dir=lab.folder))
    (folder / "node_modules").symlink_to(modules)
    contract = {"chain": "main", "abi": chain.emitter.abi, "address": chain.emitter.address}
    config = {
        "chains": {"main": {"id": chain.chain_id, "rpc": chain.url}},
        "contracts": {"Emitter": contract | {"startBlock": 0, "endBlock": blocks[-1]}},
    }
    for name, text in (_FILES | {"ponder.config.ts": _CONFIG % json.dumps(config)}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    database_url = await lab.new_database()
    port = free_port()
    process = Process(
        ["start", "--schema", "app", "--hostname", "127.0.0.1", "--port", str(port)],
        {"DATABASE_URL": database_url, "PONDER_TELEMETRY_DISABLED": "1"},
        folder / "log",
        [modules / ".bin/ponder"],
    )
    try:
        async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http:

            async def answers(path: str) -> bool:
                assert process.popen.poll() is None, process.output
                with suppress(httpx.TransportError):
                    return (await http.get(path)).is_success
                return False

            started = await when(lambda: answers("/health"))
            ended = await when(lambda: answers("/ready"), every=0.1)
    finally:
        process.kill()
    connection = await asyncpg.connect(database_url)
    assert await connection.fetchval("SELECT count(*) FROM app.orders") == count
    await connection.close()
    return count / (ended - started)
