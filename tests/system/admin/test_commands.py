"""rflowctl's commands, each through the installed program."""

import asyncio
import os
import shlex

import pytest

from tests.support import deposits
from tests.support.chain import ALICE
from tests.support.stuck import get_stuck
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("forks")


async def test_each_command_reaches_its_route_and_prints_the_outcome(rig):
    await get_stuck(rig)
    run = {
        name: (await rig.get("runs", workflow=name))["items"][0]["id"]
        for name in ("waits", "naps", "trips", "payout")
    }
    approval = (await rig.pending_approval())["id"]
    listings = {
        "waits ls": run["waits"],
        "delays ls": run["naps"],
        "circuit ls": "open",
        "workflow ls": "circuit_breaker",
        "sessions ls --json": '"items":[]',
        f"runs checkpoints {run['payout']}": "pay",
        f"search {run['payout'][-8:]}": ALICE,
        "problems": "open_circuit",
        "directory": "Token",
        "lineages ls --show needs_repair": run["trips"],
        f"lineages show {run['trips']}": "retry",
        f"approvals review {approval}": ALICE,
        "workflow show naps": "delay",
    }
    changes = {
        "circuit set trips --failure-threshold 9 --reset-timeout 90s": "circuit.set",
        f"delays wake {run['naps']}": "delays.wake",
        f"runs cancel {run['waits']} --reason gone": "runs.cancel",
        f"runs retry {run['trips']}": "runs.retry",
        f"approvals reject {approval} --reason no": "approvals.reject",
        "runs close --workflow halts --status failed --reason 'paid by hand'": "runs.close",
        "workflow pause payout": "workflow.pause",
    }

    async def ask(commands, *more):
        return await asyncio.gather(
            *(rig.command("rflowctl", *shlex.split(each), *more) for each in commands)
        )

    for expected, done in zip(listings.values(), await ask(listings), strict=True):
        assert (done.returncode, expected in done.stdout) == (0, True), done
    assert [(done.returncode, done.stderr) for done in await ask(changes, "--yes")] == [(0, "")] * len(
        changes
    )
    audited = {entry["action"] for entry in (await rig.get("audit"))["items"]}
    assert set(changes.values()) <= audited
    settings = (await rig.get("circuits/trips"))["settings"]
    assert (settings["failure_threshold"], settings["reset_timeout_ms"]) == (9, 90_000)
    (read,) = (await rig.get("audit", kind="read", workflow="trips", limit=1))["items"]
    assert read["action"] == "circuit.show"


async def test_a_long_list_of_addresses_is_checked_whole_before_any_part_is_imported(rig):
    await deposits.start(rig, deposits.SETS)
    lines = ["address,key", *(f"0x{number:040x},k{number}" for number in range(1, 5100))]
    for last, code in ((ALICE.replace("A", "a", 1), 2), (ALICE, 0)):
        (rig.folder / "list.csv").write_text("\n".join([*lines, f"{last},last"]))
        done = await rig.command("rflowctl", "addresses", "import", "blocked", "list.csv", "--yes")
        assert (done.returncode, await rig.value("SELECT count(*) FROM rflow.set_members")) == (
            code,
            0 if code else 5100,
        )
    derived, listed = await asyncio.gather(
        rig.command("rflowctl", "addresses", "derive", "customers", "c/1", "--yes"),
        rig.command("rflowctl", "addresses", "ls", "blocked", "--key", "last"),
    )
    assert deposits.wallet(0).address in derived.stdout and ALICE in listed.stdout


async def test_apply_says_that_a_running_service_keeps_a_secrets_old_value(rig):
    await rig.apply()
    await rig.start("admin")
    started_at = await until(lambda: rig.value("SELECT started_at FROM rflow.heartbeats"))
    (rig.folder / ".env").write_text("ONCALL_TOKEN=a-new-value\n")
    os.utime(rig.folder / ".env", (started_at.timestamp() + 1,) * 2)
    done = await rig.command("rflow", "apply")
    assert "Nothing to change" in done.stdout and "saved after these started: admin" in done.stdout
