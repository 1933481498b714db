"""Inputs, outputs, callbacks and limited tokens, through the client."""

import asyncio
import re

import pytest
from standardwebhooks import Webhook

import rflow_sdk
from rflow_sdk import (
    Client,
    Forbidden,
    InvalidCallback,
    InvalidRequest,
    KeyConflict,
    NotFound,
    Refused,
    RunFailed,
    RunTimeout,
)
from tests.support.backends import CALLBACK
from tests.support.docs import ROOT
from tests.support.projects import manual
from tests.support.rig import TOKEN
from tests.support.waiting import until
from tests.support.webhooks import SECRET

CHECK = "{id: check, assert: {that: '${{ trigger.input.n != vars.bad }}'}}"
JOB = manual(CHECK, input="{n: uint256}", output="{twice: '${{ 2 * trigger.input.n }}'}", callback=CALLBACK)
BAD = {"vars": {"bad": 13}}


async def test_a_key_gives_one_run_and_its_exact_output(rig, backend):
    await rig.run(JOB, BAD)
    client = backend.client()
    with pytest.raises(InvalidRequest, match=r"input\.n: expected a number"):
        await client.start("job", key="a/b #1", input={"n": "x"})
    assert await rig.statuses() == []
    handle = await client.start("job", key="a/b #1", input={"n": 2**200})
    assert await handle.result(timeout=60) == {"twice": 2**201}
    again = await client.start("job", key="a/b #1", input={"n": str(2**200)})
    found = await client.find("job", key="a/b #1")
    assert (again.duplicate, again.run_id, found.run_id, (await found.status()).key) == (
        True,
        handle.run_id,
        handle.run_id,
        "a/b #1",
    )
    assert (await rig.show(handle.run_id))["output"] == {"twice": str(2**201)}
    with pytest.raises(KeyConflict):
        await client.start("job", key="a/b #1", input={"n": 1})
    with pytest.raises(NotFound):
        await client.find("job", key="a")


async def test_a_result_follows_replays_and_each_ending_is_called_back_in_order(rig, backend, sink):
    await rig.run(JOB, BAD)
    client = backend.client()
    handle = await client.start("job", key="k", input={"n": 13})
    with pytest.raises(RunFailed) as failure:
        await handle.result()
    assert (failure.value.error.kind, failure.value.paid, failure.value.final) == ("assertion", "no", False)
    await rig.apply(JOB, {"vars": {"bad": 0}})
    plan = (await client.runs.replay(handle.run_id, dry_run=True)).plan
    replay = await client.runs.replay(handle.run_id, plan_id=plan.id)
    assert await handle.result() == {"twice": 26}
    sink.answer("/settled", 404, 200)
    await rig.start("monitor")
    await until(
        lambda: rig.sql("UPDATE rflow.callbacks SET due_at = now() WHERE error IS NOT NULL AND attempts = 1")
    )
    assert await backend.told(3) == [(1, "dead_letter", "no", False)] * 2 + [(2, "completed", "no", True)]
    first, second, last = sink.at("/settled")
    assert first.headers["webhook-id"] == second.headers["webhook-id"] != last.headers["webhook-id"]
    assert Webhook(SECRET).verify(last.body, dict(last.headers)) == {
        "lineage_id": str(handle.run_id),
        "matrix": None,
        "workflow": "job",
        "key": "k",
        "run_id": replay.result["new_run_id"],
        "status": "completed",
        "output": {"twice": 26},
        "error": None,
        "paid": "no",
        "final": True,
        "number": 2,
    }
    with pytest.raises(InvalidCallback):
        rflow_sdk.verify_callback(last.body.replace(b"26", b"27"), last.headers, SECRET)


async def test_closing_is_called_back_as_final_and_a_lost_callback_shows_in_doctor(rig, backend, sink):
    await rig.run(JOB, BAD)
    await rig.start("monitor")
    run_id = await rig.trigger(n=13)
    await backend.callbacks(1)
    await rig.change(f"runs/{run_id}/dismiss")
    await backend.callbacks(2)
    sink.answer("/settled", 500)
    await rig.change(f"runs/{run_id}/close", reason="refunded")
    assert (await backend.told(3))[1:3] == [(2, "failed", "no", False), (3, "failed", "no", True)]
    await until(
        lambda: rig.sql(
            "UPDATE rflow.callbacks SET attempts = 10, due_at = now(), queued_at = now() - interval '25 hours' WHERE error IS NOT NULL"
        )
    )
    await until(lambda: rig.value("SELECT count(given_up_at) FROM rflow.callbacks"))
    assert "undelivered_callback" in [found.kind for found in (await backend.client().doctor()).findings]


async def test_an_output_that_fails_undoes_nothing_and_can_be_mended(rig, sink):
    steps = "{id: book, http_call: {url: '${{ vars.sink }}/a', body: {}}, compensate: {http_call: {url: '${{ vars.sink }}/undo'}}}"
    await rig.run(manual(steps, output="'${{ steps.book.body.nope }}'", on_failure="rollback"))
    run = await rig.reaches(await rig.trigger(), "dead_letter")
    assert run["error"]["message"].startswith("output:")
    await rig.apply(manual(steps, output="'${{ steps.book.body.id }}'", on_failure="rollback"))
    await rig.change(f"runs/{run['id']}/retry")
    assert ((await rig.reaches(run["id"], "completed"))["output"], len(sink.received)) == (1, 1)


async def test_a_waiting_read_holds_no_transaction(rig, backend):
    await rig.run(manual("{id: hear, wait_for: {signal: go}}", output="'${{ steps.hear.body }}'"))
    handle = await backend.client().start("job")
    with pytest.raises(RunTimeout):
        await handle.result(timeout=0)
    await rig.reaches(handle.run_id, "waiting_event")
    readers = asyncio.gather(*(handle.result() for _ in range(30)))
    await until(lambda: len(rig.services["admin"].settlements._waiting) == 30)
    await until(
        lambda: rig.value(
            "SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database() AND xact_start IS NOT NULL"
        )
    )
    await handle.signal("go", [1])
    assert await readers == [[1]] * 30


async def test_a_limited_token_reaches_no_other_workflow(rig, backend):
    rig.variables |= {"STARTER": "the-starters-token", "TEAM": "the-teams-token"}
    tokens = {
        "app": {"token": "${STARTER}", "roles": "starter", "workflows": "job"},
        "team": {"token": "${TEAM}", "roles": ["operator", "approver"], "workflows": "job"},
    }
    hear = "{id: hear, wait_for: {signal: go}}"
    await rig.run(manual(hear), manual(hear, "other"), {"config": {"tokens": tokens}})
    other = await rig.trigger("other")
    app, team = backend.client("the-starters-token"), backend.client("the-teams-token")
    own = await app.start("job", key="k")
    await own.signal("go")
    await (await app.find("job", key="k")).result()
    await team.workflows.pause("job")
    with pytest.raises(Forbidden):
        await app.runs.replay(own.run_id)
    paths = (await rig.api.get(f"{rig.urls['admin']}/openapi.json")).json()["paths"]
    for path, methods in paths.items():
        if path.startswith("/v1") and path not in ("/v1/me", "/v1/plans/{plan}"):
            target = re.sub("{(id|run)}", other, path).replace("{workflow}", "other").removeprefix("/v1/")
            for token in ("the-starters-token", "the-teams-token"):
                for workflow in ({}, {"workflow": "other"}):
                    given = (
                        {"params": workflow}
                        if "get" in methods
                        else {"json": workflow, "params": {"workflow": "job"}}
                    )
                    headers = {"Authorization": f"Bearer {token}"}
                    reply = await rig.api.request(
                        next(iter(methods)), re.sub("{.*?}", "x", target), headers=headers, **given
                    )
                    assert reply.status_code == 403, (path, token, reply.text)


async def test_the_client_pages_lists_and_covers_every_route(rig, backend, monkeypatch):
    monkeypatch.setattr("rflow_sdk.operations._PAGE", 2)
    await rig.run(JOB, BAD)
    run_ids = [await rig.trigger(n=n) for n in range(5)]
    await rig.runs_in("completed", 5)

    def read():
        with Client(rig.urls["admin"], TOKEN) as client:
            assert [str(run.id) for run in client.runs.list(workflow="job")] == run_ids[::-1]
            assert (
                client.runs.checkpoint(run_ids[0], list(client.runs.checkpoints(run_ids[0]))[-1].id).step_id
                == "check"
            )
            assert (
                client.state().runs
                and client.status().workflows[0].name == "job"
                and client.activity()
                and client.me()
            )
            assert [line["type"] for line in client.archive()].count("run") == 5
            assert len(list(client.audit.list())) == 6
            with pytest.raises(Refused, match="WRONG_STATE"):
                client.runs.cancel(run_ids[0])

    await asyncio.to_thread(read)
    source = "".join(path.read_text() for path in (ROOT / "libs/rflow_sdk").glob("*.py"))
    for path in (await rig.api.get(f"{rig.urls['admin']}/openapi.json")).json()["paths"]:
        parts = path.split("/")[2:]
        written = ", ".join(r"\w+" if part.startswith("{") else f'"{part}"' for part in parts)
        assert path.startswith("/hooks") or re.search(rf'route\({written}\)|"{"/".join(parts)}"', source), (
            path
        )


async def test_only_what_is_safe_is_tried_again(sink, monkeypatch):
    monkeypatch.setattr("rflow_sdk.connection.random.uniform", lambda *_: 0)
    for path in ("/v1/workflows/job/trigger", "/v1/runs/1/replay", "/v1/status"):
        sink.answer(path, 502)
    async with rflow_sdk.AsyncClient(sink.url, "t", retries=2) as client:
        calls = [
            client.start("job"),
            client.runs.replay(1),
            client.start("job", key="k"),
            client.runs.replay(1, dry_run=True),
            client.status(),
        ]
        tries = []
        for call in calls:
            with pytest.raises(rflow_sdk.Unreachable):
                await call
            tries.append(len(sink.received) - sum(tries))
    assert tries == [1, 1, 3, 3, 3]


@pytest.mark.parametrize("added", ["memo: string", "memo: 'string?'"])
async def test_a_repeat_stays_one_after_the_input_gains_a_field(rig, backend, added):
    order = {"to": "0x" + "ab" * 20}
    await rig.run(manual("{id: note, set: {}}", input="{to: address}"))
    await backend.client().start("job", key="k", input=order)
    await rig.apply(manual("{id: note, set: {}}", input=f"{{to: address, {added}}}"))
    assert (await backend.client().start("job", key="k", input=order)).duplicate
    with pytest.raises(KeyConflict):
        await backend.client().start("job", key="k", input={"to": "nobody"})


async def test_the_callbacks_of_a_matrix_can_be_told_apart(rig, backend):
    await rig.run(manual("{id: note, set: {}}", matrix="{leg: [1, 2]}", callback=CALLBACK))
    await rig.start("monitor")
    await rig.trigger()
    told = await backend.callbacks(2)
    assert {each.matrix["leg"] for each in told} == {1, 2}
    assert len({each.lineage_id for each in told}) == 2
