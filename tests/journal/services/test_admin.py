import httpx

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
