"""HTTP steps."""

import asyncio
from datetime import timedelta
from urllib.parse import parse_qsl

import pytest
from aiohttp import web

from tests.support.projects import manual


@pytest.mark.parametrize(
    ("statuses", "calls", "ending"),
    [
        ((503, 429, 200), 3, "completed"),
        ((500,), 3, "dead_letter"),
        ((400, 200), 1, "dead_letter"),
        ((302,), 1, "dead_letter"),
        ((404,), 1, "completed"),
    ],
)
async def test_only_transient_statuses_are_retried_and_under_one_key(rig, sink, statuses, calls, ending):
    sink.answer("/x", *statuses, headers={"Location": "/elsewhere"})
    await rig.run(
        manual(
            "{id: x, http_call: {url: '${{ vars.sink }}/x', body: {}, accept_status: 404}, retry: {attempts: 3, backoff: 0s}}"
        )
    )
    await rig.trigger()
    assert len((await rig.run_in(ending))["step"]["x"]["attempts"]) == len(sink.received) == calls
    assert len({received.headers["Idempotency-Key"] for received in sink.received}) == 1


async def test_retry_after_is_heeded_by_a_parked_row(rig, sink):
    sink.answer("/x", 429, headers={"Retry-After": "3600"})
    await rig.run(manual("{id: x, http_call: {url: '${{ vars.sink }}/x'}}"))
    await rig.trigger()
    await rig.runs_in("waiting_delay")
    wait = await rig.value("SELECT due_at - created_at FROM rflow.workflow_runs WHERE lease_owner IS NULL")
    assert timedelta(hours=1) <= wait < timedelta(hours=1, minutes=5)


async def test_a_call_that_times_out_has_an_unknown_outcome(rig, sink):
    sink.hold("/x", asyncio.Event())
    await rig.run(
        manual(
            "{id: x, http_call: {url: '${{ vars.sink }}/x', body: {}}, timeout: 50ms, retry: {attempts: 1}}"
        )
    )
    await rig.trigger()
    run = await rig.run_in("dead_letter")
    assert (run["error"]["kind"], run["error"]["outcome_unknown"]) == ("timeout", True)


async def test_a_reply_past_the_limit_fails_the_step(rig, sink):
    sink.answer("/x", 200, body=b"x" * 5_000_001)
    await rig.run(manual("{id: x, http_call: {url: '${{ vars.sink }}/x'}}"))
    await rig.trigger()
    assert "limit of 5 MB" in (await rig.run_in("dead_letter"))["error"]["message"]


async def test_text_cannot_add_a_header(rig, sink):
    await rig.run(
        manual(
            """{id: x, http_call: {url: '${{ vars.sink }}', headers: {X-Memo: "${{ 'a\\\\r\\\\nX-Evil: 1' }}"}}}"""
        )
    )
    await rig.trigger()
    assert "line break" in (await rig.run_in("dead_letter"))["error"]["message"]
    assert not sink.received


async def test_a_run_waits_for_an_executor_that_has_its_secret(rig, sink):
    await rig.run(
        "secrets: {key: '${KEY}'}",
        manual("{id: x, http_call: {url: '${{ vars.sink }}', body: '${{ secrets.key }}'}}"),
    )
    await rig.trigger()
    await rig.runs_in("waiting_delay")
    await rig.stop("executor")
    await rig.sql("UPDATE rflow.workflow_runs SET due_at = now()")
    await rig.start("executor", KEY="sesame")
    await rig.runs_in("completed")
    assert [received.body for received in sink.received] == [b"sesame"]


async def test_a_result_is_durable_before_the_next_call_starts(rig, sink):
    async def count_results(_):
        return web.json_response(await rig.value("SELECT count(*) FROM rflow.step_attempts"))

    sink.handlers["/x"] = count_results
    call = "http_call: {url: '${{ vars.sink }}/x'}"
    await rig.run(manual(f"[{{id: a, {call}}}, {{id: b, set: {{x: 1}}}}, {{id: c, {call}}}]"))
    await rig.trigger()
    steps = (await rig.run_in("completed"))["step"]
    assert (steps["a"]["output"]["body"], steps["c"]["output"]["body"]) == (0, 2)


async def test_nested_form_fields_go_out_in_brackets(rig, sink):
    body = {
        "metadata": {"order": "7"},
        "items": [{"price": "a&b", "tags": [1, 2]}],
        "tag": ["x", "y"],
        "none": None,
    }
    call = {
        "url": "${{ vars.sink }}/pay",
        "headers": {"Content-Type": "application/x-www-form-urlencoded"},
        "body": body,
    }
    await rig.apply(manual([{"id": "pay", "http_call": call}]))
    await rig.start("admin", "executor")
    await rig.reaches(await rig.trigger(), "completed")
    assert parse_qsl(sink.at("/pay")[0].body.decode()) == [
        ("metadata[order]", "7"),
        ("items[0][price]", "a&b"),
        ("items[0][tags][0]", "1"),
        ("items[0][tags][1]", "2"),
        ("tag", "x"),
        ("tag", "y"),
    ]
