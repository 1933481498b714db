"""What holds for each change alike."""

import asyncio
import re
from collections import Counter

from tests.support.chain import ALICE, BOB
from tests.support.deposits import PHRASE, SETS, ready
from tests.support.projects import PAYOUT, manual, merge
from tests.support.waiting import until

FAIL = "{id: check, assert: {that: false}}"
PROJECT = merge(
    {"config": {"tokens": {"watcher": {"token": "${VIEWER}", "roles": "viewer"}}, "audit_reads": False}},
    {"signers": {"spare": {"private_key": "${HOT_KEY}"}}},
    PAYOUT,
    SETS,
    manual("{id: hear, wait_for: <WAIT>}", "waits"),
    manual("{id: nap, delay: 1h}", "naps"),
    manual("{id: pay, send_transaction: <PAY_INPUT>, approval: {}}", "asks"),
    manual(FAIL, "fails"),
    manual(FAIL, "gives_up"),
    manual(FAIL, "trips", circuit_breaker="{failure_threshold: 1}"),
    manual(FAIL, "halts", on_failure="halt"),
    manual("{id: note, set: {}}", "works"),
    manual("[{id: count, counter: {key: a}}, {id: hear, wait_for: {signal: go}}]", "listens"),
)
NOT_REPAIRS = {
    "/v1/workflows/{workflow}/trigger",
    "/v1/address-sets/{set}/derive",
    "/v1/channels/{name}/test",
    "/v1/rehearsals",
    # These need an executor, and are tested with the books.
    "/v1/ledger/balances",
    "/v1/ledger/reconciliations",
    "/v1/signers/{name}/recover",
}
LIVE_TABLES = ("heartbeats", "leases")


async def every_change(rig):
    """Each with something of its own to act on, and with nothing running that could act too."""
    rig.variables["VIEWER"] = "a-viewer's-token"
    rig.variables["PHRASE"] = PHRASE
    await rig.run(PROJECT)
    await ready(rig)
    await rig.change("address-sets/blocked/add", address=BOB)

    async def run_of(workflow, status):
        return (await rig.reaches(await rig.trigger(workflow), status))["id"]

    for _ in range(3):
        await run_of("asks", "waiting_approval")
    asked = [approval["id"] for approval in (await rig.get("approvals"))["items"]]
    await run_of("trips", "dead_letter")
    await run_of("halts", "failed")
    await run_of("fails", "dead_letter")
    await run_of("naps", "waiting_delay")
    await run_of("gives_up", "dead_letter")
    changes = [
        ("cursors/payout/main/set", {"block": 1}),
        (f"waits/{await run_of('waits', 'waiting_event')}/cancel", {}),
        (f"delays/{await run_of('naps', 'waiting_delay')}/wake", {}),
        *(
            (f"approvals/{id}/{verb}", {})
            for id, verb in zip(asked, ("approve", "reject", "expire"), strict=True)
        ),
        ("circuits/trips/reset", {}),
        ("circuits/trips/configure", {"failure_threshold": 9}),
        ("workflows/payout/pause", {}),
        ("workflows/halts/resume", {}),
        (f"runs/{await run_of('fails', 'dead_letter')}/retry", {}),
        (f"runs/{await run_of('fails', 'dead_letter')}/dismiss", {}),
        (f"runs/{await run_of('naps', 'waiting_delay')}/cancel", {}),
        ("runs/retry", {"workflow": "fails", "status": "dead_letter"}),
        ("runs/dismiss", {"workflow": "gives_up"}),
        (f"runs/{await run_of('works', 'completed')}/close", {"reason": "why"}),
        ("runs/close", {"workflow": "halts", "status": "failed", "reason": "why"}),
        ("runs/cancel", {"workflow": "naps", "status": "waiting_delay"}),
        (f"runs/{await run_of('works', 'completed')}/replay", {}),
        (f"runs/{await run_of('works', 'completed')}/rollback", {}),
        (f"runs/{await run_of('listens', 'waiting_event')}/signals/go", {}),
        ("values/set", {"workflow": "listens", "key": "a", "value": 5}),
        ("address-sets/blocked/add", {"address": ALICE}),
        ("address-sets/blocked/remove", {"address": BOB}),
        ("address-sets/customers/resume", {"next_index": 2}),
        ("signers/hot/freeze", {}),
        ("signers/spare/unfreeze", {}),
        ("networks/main/resume", {}),
        ("sessions/clean", {}),
        ("sign-ins/end", {"actor": "watcher"}),
    ]
    await rig.post(f"{rig.urls['admin']}/auth/token", "a-viewer's-token")
    rig.api.cookies.clear()
    await rig.stop("indexer", "executor")
    await rig.change("signers/spare/freeze")
    await rig.post("rehearsals", workflow="works", trigger={})
    await rig.sql("""UPDATE rflow.networks SET halted = '"a deep reorg"'""")
    return changes


async def journal(rig):
    return {table: rows for table, rows in (await rig.dump()).items() if table not in LIVE_TABLES}


async def test_no_route_that_changes_is_left_out_of_these_tests(rig):
    paths = [path for path, _ in await every_change(rig)]
    document = (await rig.api.get(f"{rig.urls['admin']}/openapi.json")).json()
    posts = [
        path for path, methods in document["paths"].items() if "post" in methods and path.startswith("/v1")
    ]
    assert {
        path
        for path in posts
        if not any(re.fullmatch(re.sub("{.*?}", "[^/]+", path), f"/v1/{ours}") for ours in paths)
    } == NOT_REPAIRS


async def test_a_plan_a_viewer_and_a_failure_before_the_audit_row_all_change_nothing(rig):
    changes = [
        *await every_change(rig),
        ("workflows/works/trigger", {}),
        ("address-sets/customers/derive", {"key": "a"}),
    ]
    before = await journal(rig)
    assert (await rig.post("rehearsals", "a-viewer's-token", workflow="works", trigger={})).status_code == 403
    await rig.sql("ALTER TABLE rflow.operator_audit ADD CONSTRAINT broken CHECK (false) NOT VALID")
    for path, fields in changes:
        planned = (await rig.post(path, **fields)).json()
        assert (planned["applied"], planned["result"], bool(planned["plan"]["summary"])) == (
            False,
            None,
            True,
        ), path
        assert await rig.refusal(path, token="a-viewer's-token", **fields) == "FORBIDDEN"
        failed = await rig.api.post(path, json={"confirm": True, **fields}, headers={"Connection": "close"})
        assert failed.json()["code"] == "INTERNAL"
        assert await journal(rig) == before, path


async def test_of_ten_racing_copies_one_is_applied_and_audited(rig):
    changes = await every_change(rig)
    await rig.start("admin:2")
    for path, fields in changes:
        before = len((await rig.get("audit", limit=1000))["items"])
        urls = [f"{rig.urls[name]}/v1/{path}" for name in ("admin", "admin:2")] * 5
        replies = await asyncio.gather(
            *(rig.post(url, confirm=True, **fields | {"reason": "why"}) for url in urls)
        )
        if "/signals/" in path:  # like a repeated trigger, it is answered and audited as a duplicate
            assert Counter(reply.json()["result"]["duplicate"] for reply in replies) == {False: 1, True: 9}
            continue
        if path.endswith("/add"):  # an import may be repeated
            assert Counter(reply.json()["result"]["added"] for reply in replies) == {1: 1, 0: 9}
            continue
        assert Counter(reply.status_code for reply in replies) == {200: 1, 409: 9}, path
        entries = (await rig.get("audit", limit=1000))["items"]
        assert (len(entries), entries[0]["actor"], entries[0]["reason"]) == (before + 1, "admin", "why")


async def test_a_plan_works_once_and_only_while_its_consequences_hold(rig, chain):
    await rig.run(PAYOUT, manual("{id: nap, delay: 1h}"))
    plan = (await rig.post("cursors/payout/main/set", block=1)).json()["plan"]["id"]
    chain.mine(3)
    await rig.indexed()
    assert (await rig.change("cursors/payout/main/set", block=1, plan_id=plan))["plan"]["id"] == plan
    await rig.indexed()
    assert await rig.refusal("cursors/payout/main/set", block=1, plan_id=plan) == "PLAN_STALE"
    await rig.trigger()
    plan = (await rig.post("runs/cancel", workflow="job")).json()["plan"]["id"]
    await rig.trigger()
    assert await rig.refusal("runs/cancel", workflow="job", plan_id=plan) == "PLAN_STALE"


async def test_every_repair_of_a_run_with_a_send_in_flight_is_refused(rig, chain):
    await rig.run(manual("{id: pay, send_transaction: <PAY_INPUT>, approval: {}}"))
    chain.mine_on_demand(False)
    run_id = await rig.trigger()
    approval = (await rig.pending_approval())["id"]
    await rig.change(f"approvals/{approval}/approve")
    await until(chain.pool)
    repairs = [f"runs/{run_id}/{verb}" for verb in ("retry", "cancel", "dismiss", "replay", "rollback")]
    for path in (*repairs, f"waits/{run_id}/cancel", f"delays/{run_id}/wake", f"approvals/{approval}/expire"):
        assert await rig.refusal(path) == "SEND_IN_FLIGHT", path
    await rig.reaches(await rig.trigger(), "waiting_approval")
    result = (await rig.change("runs/cancel", workflow="job"))["result"]
    assert (result["count"], [(left["run_id"], left["code"]) for left in result["left_out"]]) == (
        1,
        [(run_id, "SEND_IN_FLIGHT")],
    )
    chain.mine()
    await rig.reaches(run_id, "completed")
