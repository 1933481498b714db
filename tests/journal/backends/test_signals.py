"""Signals, by token and by URL."""

import httpx
from aiohttp import web

from tests.support.projects import manual
from tests.support.waiting import until

HEAR = "{id: hear, wait_for: {signal: go, timeout: 1h}}"
OUTPUT = "'${{ steps.hear.body }}'"
BY_URL = """[
    {id: ask, http_call: {url: '${{ vars.sink }}/ask', body: {to: "${{ signal_url('risk') }}"}}},
    {id: hear, wait_for: {signal: risk, from: url}},
    {id: more, wait_for: {signal: more, from: url}},
]"""


async def time_out(rig):
    await rig.run_in("waiting_event")
    past = """jsonb_set(progress::jsonb, '{state,deadline}', '"2000-01-01T00:00:00Z"')::json"""
    await until(
        lambda: rig.sql(
            f"UPDATE rflow.workflow_runs SET due_at = now(), progress = {past} WHERE status = 'waiting_event'"
        )
    )


async def test_an_early_signal_is_kept_and_only_its_own_body_is_a_duplicate(rig):
    await rig.run(manual(f"[{{id: nap, delay: 1h}}, {HEAR}]", output=OUTPUT))
    run = await rig.reaches(await rig.trigger(), "waiting_delay")
    path = f"runs/{run['id']}/signals/go"
    assert (await rig.post(f"{path}o", confirm=True)).status_code == 404
    bodies = ({"a": 1, "b": 2}, {"b": 2, "a": 1})
    assert [(await rig.change(path, body=body))["result"]["duplicate"] for body in bodies] == [False, True]
    assert await rig.refusal(path, body={"a": 2}) == "KEY_CONFLICT"
    await rig.skip_delays()
    assert (await rig.reaches(run["id"], "completed"))["output"] == bodies[0]
    replay = (await rig.change(f"runs/{run['id']}/replay"))["result"]["new_run_id"]
    await rig.reaches(replay, "waiting_delay")
    await rig.skip_delays()
    assert (await rig.reaches(replay, "completed"))["output"] == bodies[0]


async def test_a_late_signal_serves_a_retry_and_is_refused_once_the_run_has_gone_on(rig):
    await rig.run(manual(HEAR, output=OUTPUT), manual(HEAR.replace("1h", "1h, on_timeout: proceed"), "lax"))
    run_id = await rig.trigger()
    assert (await rig.reaches(run_id, "waiting_event"))["waiting_for"] == "the signal go"
    await time_out(rig)
    assert (await rig.reaches(run_id, "dead_letter"))["error"]["kind"] == "timeout"
    await rig.change(f"runs/{run_id}/signals/go", body="late")
    await rig.change(f"runs/{run_id}/retry")
    assert (await rig.reaches(run_id, "completed"))["output"] == "late"
    run_id = await rig.trigger("lax")
    await time_out(rig)
    await rig.reaches(run_id, "completed")
    assert await rig.refusal(f"runs/{run_id}/signals/go") == "WRONG_STATE"
    run = await rig.reaches(await rig.trigger(), "waiting_event")
    assert (await rig.change(f"waits/{run['id']}/cancel"))["result"]["status"] == "failed"


async def test_a_signals_url_is_good_for_its_lineage_and_name_alone_and_shows_nowhere(rig, sink):
    async def echo(received):
        return web.json_response(received.json)

    sink.handlers["/ask"] = echo
    rig.variables["SIGNAL"] = "the-secret-of-the-signals"
    await rig.run(
        manual(BY_URL), {"config": {"public_url": "https://rflow.example/", "signal_secret": "${SIGNAL}"}}
    )
    run_ids = [(await rig.reaches(await rig.trigger(), "waiting_event"))["id"] for _ in range(2)]
    url, other = (
        each.json["to"].replace("https://rflow.example", rig.urls["admin"]) for each in sink.at("/ask")
    )
    assert await rig.refusal(f"runs/{run_ids[0]}/signals/risk") == "WRONG_STATE"
    async with httpx.AsyncClient() as vendor:
        for wrong in (url.replace("/risk/", "/more/"), other[:-32] + url[-32:], url[:-1], f"{url}é"):
            assert (await vendor.post(wrong, json={})).status_code == 404
        replies = [await vendor.post(url, json={"ok": ok, "at": url}) for ok in (True, True, False)]
    assert [(each.status_code, each.json().get("duplicate")) for each in replies] == [
        (202, False),
        (202, True),
        (409, None),
    ]
    await until(lambda: rig.value("SELECT count(*) FROM rflow.step_attempts WHERE step_key = 'hear'"))
    first, second = [await rig.show(each) for each in run_ids]
    assert (first["step"]["hear"]["output"]["body"]["ok"], second["waiting_for"]) == (True, "the signal risk")
    assert url[-32:] not in str(await rig.dump())
