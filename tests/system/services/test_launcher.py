import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from rflow.local.ports import free_port
from tests.support import processes
from tests.support.chain import ALICE
from tests.support.projects import PAYOUT
from tests.support.waiting import until


def assert_one_message(result, text):
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert text in line


async def test_a_new_project_is_valid_and_is_never_overwritten(tmp_path):
    assert (await processes.run("rflow", "init", "mine", cwd=tmp_path)).returncode == 0
    assert (tmp_path / "mine/.env").stat().st_mode & 0o077 == 0
    (tmp_path / "mine/.env").unlink()
    assert (await processes.run("rflow", "validate", "-c", "mine/rflow.yaml", cwd=tmp_path)).returncode == 0
    assert_one_message(await processes.run("rflow", "init", "mine", cwd=tmp_path), "already exists")


@pytest.mark.parametrize(
    ("command", "edit", "variables", "message"),
    [
        ("validate -c nowhere.yaml", "{}", {}, "cannot read nowhere.yaml"),
        ("apply", "{nmae: x}", {}, 'unknown key "nmae"'),
        (
            "start",
            "networks: {main: {chain_id: 1}}",
            {},
            "serves chain id 31337, but the project says chain_id 1",
        ),
        ("start", "{}", {"HOT_KEY": ""}, "the variable HOT_KEY is not set"),
        ("start", "{}", {"HOT_KEY": "hunter2"}, "it is not a private key"),
        (
            "migrate",
            "{}",
            {"DATABASE_URL": "postgres://me:hunter2@127.0.0.1:{closed}/x"},
            "connection refused",
        ),
        (
            "migrate",
            "{}",
            {"DATABASE_URL": "postgres://me:hunter2@127.0.0.1:{open}/x"},
            "password authentication failed",
        ),
        (
            "migrate",
            "{}",
            {"DATABASE_URL": "postgres://me:hunter2/x@127.0.0.1:{closed}/x"},
            "the URL is malformed",
        ),
        ("executor --port 0", "{}", {"DATABASE_URL": ""}, "DATABASE_URL is not set"),
    ],
)
async def test_a_mistake_gives_one_clear_message(forks, rig, postgres, command, edit, variables, message):
    rig.write(edit)
    variables = {
        name: value.format(closed=free_port(), open=postgres.port) for name, value in variables.items()
    }
    result = await rig.command("rflow", *command.split(), **variables)
    assert_one_message(result, message)
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    ("service", "variable", "value", "message"),
    [
        (
            "indexer",
            "MAIN_RPC",
            "http://127.0.0.1:{closed}/hunter2",
            "cannot reach RPC ${MAIN_RPC}: connection refused",
        ),
        ("executor", "HOT_KEY", "", "the variable HOT_KEY is not set"),
        (
            "monitor",
            "DATABASE_URL",
            "postgres://me:hunter2@127.0.0.1:{closed}/x",
            "cannot reach the database",
        ),
    ],
)
async def test_a_service_logs_an_outage_once_and_stays_up(rig, service, variable, value, message):
    await rig.apply(PAYOUT)
    process = rig.spawn(service, **{variable: value.format(closed=free_port())})
    url = await process.url()
    await until(lambda: message in process.output)
    assert message in (await rig.api.get(f"{url}/health")).json()["reasons"][0]
    process.signal("TERM")
    assert await process.exit_code() == 0
    assert [message in event["event"] for event in process.events() if event["level"] == "error"] == [True]
    assert "Traceback" not in process.output
    assert "hunter2" not in process.output + str(await rig.dump())


async def test_apply_prints_its_changes_and_a_dry_run_stores_none(rig):
    await rig.apply("vars: {old: 1, kept: 1}")
    rig.write(PAYOUT, "vars: {kept: 2}")
    dry = await rig.command("rflow", "apply", "--dry-run")
    assert dry.stdout.splitlines() == [
        "  ~ vars.kept",
        "  - vars.old",
        "  + workflows.payout",
        "Dry run: nothing was stored.",
    ]
    assert "Applied revision 2" in (await rig.command("rflow", "apply")).stdout
    assert (await rig.apply(PAYOUT, "vars: {kept: 2}")).changes == []
    assert await rig.value("SELECT count(*) FROM rflow.operator_audit") == 2


def children(pid):
    """By service name."""
    listing = subprocess.run(
        ["ps", "-ww", "-eo", "ppid=,pid=,args="], capture_output=True, text=True, check=True
    ).stdout
    rows = [line.split() for line in listing.splitlines()]
    return {row[row.index("rflow") + 1]: int(row[1]) for row in rows if int(row[0]) == pid and "rflow" in row}


async def test_start_needs_no_database_or_token_and_restarts_what_dies(rig, chain):
    rig.write(PAYOUT)
    start = rig.spawn("start", DATABASE_URL="", RFLOW_TOKEN="")
    try:
        await until(lambda: "console are running" in start.output or start.popen.poll() is not None)
        services = children(start.popen.pid)
        if os.path.isdir("/proc"):
            assert [
                name
                for name, pid in services.items()
                if b"HOT_KEY" in Path(f"/proc/{pid}/environ").read_bytes()
            ] == ["executor"]
        os.kill(services["indexer"], signal.SIGKILL)
        chain.order()
        await until(lambda: chain.payments() == [(ALICE, 100)])
        assert "payout" in (await processes.run("rflowctl", "runs", "ls", cwd=rig.folder)).stdout
        assert "Nothing to change" in (await processes.run("rflow", "apply", cwd=rig.folder)).stdout
        assert (rig.folder / ".rflow/token").read_text().strip() not in start.output
    finally:
        start.signal("TERM")
        code = await start.exit_code()
        print(start.output)
        data = (rig.folder / ".rflow/postgres").resolve()
        stopped = not (data / "data/postmaster.pid").exists()
        shutil.rmtree(data)
    assert (code, stopped) == (0, True)
