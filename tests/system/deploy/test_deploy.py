"""What is in deploy/, against the real programs that read it."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from rflow.local.ports import free_port
from rflow_journal import schema
from rflow_journal.database import Database
from tests.support.chain import ALICE
from tests.support.projects import PAYOUT
from tests.support.waiting import until

DEPLOY = Path(__file__).parents[3] / "deploy"


@contextmanager
def running(*command, **options):
    process = subprocess.Popen(command, **options)
    try:
        yield
    finally:
        process.kill()
        process.wait()


def test_each_alert_rule_passes_its_test():
    folder = DEPLOY / "prometheus"
    for arguments in (["check", "config", "prometheus.yml"], ["test", "rules", "rules_test.yml"]):
        done = subprocess.run(["promtool", *arguments], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert set(re.findall(r"alert: (\w+)", (folder / "rules.yml").read_text())) == set(
        re.findall(r"alertname: (\w+)", (folder / "rules_test.yml").read_text())
    )


async def test_prometheus_scrapes_all_four_and_has_every_metric_that_is_named(rig, chain, tmp_path):
    await rig.run(
        PAYOUT,
        "{config: {monitoring: {interval: 100ms}}, workflows: {payout: {liveness: {max_silence: 1h}}}}",
    )
    await rig.start("monitor")
    chain.order()
    await rig.runs_in("completed")
    folder = shutil.copytree(DEPLOY / "prometheus", tmp_path / "prometheus")
    config = (folder / "prometheus.yml").read_text().replace("15s", "200ms")
    (folder / "prometheus.yml").write_text(
        re.sub(r"(\w+):840\d", lambda found: rig.urls[found[1]].removeprefix("http://"), config)
    )
    panels = json.loads((DEPLOY / "grafana/rflow.json").read_text())["panels"]
    expressions = [
        target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]
    ]
    named = set(re.findall(r"rflow_\w+", " ".join(expressions) + (folder / "rules.yml").read_text()))
    address = f"127.0.0.1:{free_port()}"
    with running(
        "prometheus",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={address}",
        cwd=folder,
    ):
        async with httpx.AsyncClient(base_url=f"http://{address}/api/v1", trust_env=False) as api:

            async def answers(query, expected):
                with suppress(httpx.HTTPError):
                    found = (
                        (await api.get("query", params={"query": query}))
                        .raise_for_status()
                        .json()["data"]["result"]
                    )
                    return found and found[0]["value"][1] == expected

            await until(lambda: answers("sum(up)", "4"))
            for name in named:
                await until(lambda: answers(f"count({name}) > bool 0", "1"), name)  # noqa: B023
            assert {
                (await api.get("query", params={"query": query})).status_code for query in expressions
            } == {200}


async def test_the_main_job_and_racing_migrations_pass_through_pgbouncer_in_transaction_mode(
    rig, chain, postgres, empty_database_url
):
    port = free_port()
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        (folder / "users").write_text('"rflow" "test-password"\n')
        settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": port,
            "unix_socket_dir": "",
            "auth_type": "scram-sha-256",
            "auth_file": "users",
            "pool_mode": "transaction",
            "default_pool_size": 2,
        }
        (folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\n"
            + "".join(f"{key} = {value}\n" for key, value in settings.items())
        )
        with running(
            shutil.which("pgbouncer") or "/usr/sbin/pgbouncer",
            "ini",
            cwd=folder,
            user="nobody" if os.geteuid() == 0 else None,
        ):
            rig.variables["DATABASE_URL"] = rig.variables["DATABASE_URL"].replace(
                f":{postgres.port}/", f":{port}/"
            )
            await rig.run(PAYOUT)
            await rig.start("monitor", "executor:2")
            fresh = Database(empty_database_url.replace(f":{postgres.port}/", f":{port}/"), "rflow test")
            versions = await asyncio.gather(*(fresh.transact(schema.migrate) for _ in range(3)))
            await fresh.close()
            assert [before for before, _ in versions].count(None) == 1
            chain.orders(1, 50)
            await rig.runs_in("completed", 50)
            await rig.change("workflows/payout/pause")
            assert sorted(chain.payments()) == [(ALICE, amount) for amount in range(1, 51)]
            assert [service.loops.problems for service in rig.services.values()] == [[]] * 5
            await rig.stop(*rig.services)
