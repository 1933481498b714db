"""What is in deploy/, against the real programs that read it."""

import json
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx

from rflow.local.ports import free_port
from tests.support.processes import running
from tests.support.projects import PAYOUT
from tests.support.waiting import until

DEPLOY = Path(__file__).parents[3] / "deploy"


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
