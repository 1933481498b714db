import json

import httpx

from rflow.local.ports import free_port
from tests.support.chain import HOT
from tests.support.projects import PAYOUT
from tests.support.waiting import until

TOKENS = "config: {tokens: {oncall: {token: '${ONCALL}', roles: viewer}}}"


async def reads(rig):
    return await rig.sql("SELECT action, actor FROM rflow.operator_audit WHERE kind = 'read' ORDER BY id")


async def test_a_call_is_audited_under_its_tokens_name_and_a_refusal_is_not(rig):
    rig.variables["ONCALL"] = "oncall-token"
    await rig.run(TOKENS)
    for token, path, status in [
        ("oncall-token", "runs", 200),
        ("wrong", "runs", 401),
        ("", "runs", 401),
        ("oncall-token", "status", 200),
    ]:
        assert (
            await rig.api.get(path, headers={"Authorization": f"Bearer {token}".strip()})
        ).status_code == status
    missing = await rig.api.get("runs/00000000-0000-0000-0000-000000000000")
    assert (missing.headers["content-type"], missing.json()["code"]) == (
        "application/problem+json",
        "NOT_FOUND",
    )
    assert await reads(rig) == [("runs.ls", "oncall")]

    await rig.apply("config: {audit_reads: false}")
    await rig.get("runs")
    assert (await rig.api.get("runs", headers={"Authorization": "Bearer oncall-token"})).status_code == 401
    assert len(await reads(rig)) == 1


async def test_runs_are_listed_newest_first_by_page_status_and_transaction(rig, chain):
    await rig.run(PAYOUT)
    trigger = chain.orders(1, 5)["transactionHash"].to_0x_hex()
    ids = await rig.runs_in("completed", 5)
    first = await rig.get("runs", limit=3)
    second = await rig.get("runs", limit=3, after=first["next"])
    assert ([run["id"] for run in first["items"] + second["items"]], second["next"]) == (ids[::-1], None)
    assert (
        (await rig.get("runs", status="dead_letter"))["items"]
        == (await rig.get("runs", workflow="other"))["items"]
        == []
    )
    sent = (await rig.show(ids[2]))["step"]["pay"]["output"]["tx_hash"]
    assert [run["id"] for run in (await rig.get("runs", tx=sent))["items"]] == [ids[2]]
    assert len((await rig.get("runs", tx=trigger))["items"]) == 5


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


async def test_every_service_is_unready_until_there_is_a_revision(rig):
    await rig.start("admin", "indexer", "executor", "monitor", wait=False)
    await until(lambda: all(service.loops.problems for service in rig.services.values()))
    async with httpx.AsyncClient() as anonymous:
        for url in rig.urls.values():
            assert (await anonymous.get(f"{url}/ready")).status_code == 503
            health = await anonymous.get(f"{url}/health")
            assert (health.status_code, health.json()["reasons"]) == (
                200,
                ["no project has been applied yet. Run `rflow apply`."],
            )
        await rig.apply()
        for url in rig.urls.values():
            assert (await anonymous.get(f"{url}/ready")).status_code == 200
            assert "rflow_ready 1.0" in (await anonymous.get(f"{url}/metrics")).text


async def test_one_monitor_leads_and_the_other_takes_over(rig):
    await rig.apply()
    await rig.start("monitor", RFLOW_LEASE="3s")
    leader = "SELECT owner = :id FROM rflow.leases WHERE name = 'monitor' AND expires_at > now()"
    await until(lambda: rig.value(leader, id=rig.services["monitor"].instance_id))
    await rig.start("monitor:2", RFLOW_LEASE="3s")
    await until(lambda: rig.value("SELECT count(*) = 2 FROM rflow.heartbeats"))
    assert await rig.value(leader, id=rig.services["monitor"].instance_id)
    await rig.stop("monitor")
    await until(lambda: rig.value(leader, id=rig.services["monitor:2"].instance_id))
