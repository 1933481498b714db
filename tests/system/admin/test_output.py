"""What rflowctl prints, and how it exits."""

import json

from rflow.local.ports import free_port
from tests.support.chain import HOT
from tests.support.projects import PAYOUT
from tests.support.waiting import until


async def test_rflowctl_prints_tables_or_json_and_exits_as_documented(rig, chain):
    await rig.run(PAYOUT)
    chain.order()
    run = await rig.run_in("completed")
    unhealthy = await rig.command("rflowctl", "status")
    assert (unhealthy.returncode, "no monitor is running" in unhealthy.stdout) == (1, True)
    await rig.start("monitor")
    await until(lambda: rig.value("SELECT count(*) = 4 FROM rflow.heartbeats"))
    status = await rig.command("rflow", "status")
    assert (status.returncode, HOT in status.stdout, "1 completed" in status.stdout) == (0, True, True)
    assert run["id"] in (await rig.command("rflowctl", "runs", "ls")).stdout
    assert (
        run["step"]["pay"]["output"]["tx_hash"]
        in (await rig.command("rflowctl", "runs", "show", run["id"])).stdout
    )
    assert json.loads(
        (await rig.command("rflowctl", "runs", "show", run["id"], "--json")).stdout
    ) == await rig.get(f"runs/{run['id']}")

    refused = await rig.command("rflowctl", "status", RFLOW_TOKEN="wrong")
    misused = await rig.command("rflowctl", "runs", "ls", "--status", "nonsense")
    unreachable = await rig.command("rflowctl", "status", RFLOW_URL=f"http://127.0.0.1:{free_port()}")
    stranger = await rig.command("rflowctl", "status", RFLOW_URL=rig.sink.url)
    mistyped = await rig.command("rflowctl", "runs", "ls", "--workflow", "payuot")
    assert [
        (result.returncode, len(result.stderr.splitlines()))
        for result in (refused, misused, unreachable, stranger, mistyped)
    ] == [(1, 1), (2, 1), (3, 1), (3, 1), (0, 1)]
    assert "has no workflow payuot. It has: payout" in mistyped.stderr


async def test_a_signer_whose_key_no_executor_has_reached_is_not_shown_as_ok(rig, chain):
    rig.variables["LATE_KEY"] = "no key"
    await rig.run("signers: {late: {private_key: '${LATE_KEY}'}, desk: {pool: [hot, late]}}")
    await until(lambda: rig.value("SELECT count(*) = 3 FROM rflow.heartbeats"))
    await until(lambda: rig.value("SELECT true FROM rflow.lanes"))
    lines = [line.split() for line in (await rig.command("rflowctl", "status")).stdout.splitlines()]
    states = {line[0]: line[-1] for line in lines if line[1:2] == ["main"]}
    assert states == {"hot": "OK", "late": "KEY", "desk": "OK"}
