"""`for_each` and `poll`."""

import asyncio

import pytest

from tests.support.projects import manual
from tests.support.waiting import until

EACH = "{items: '${{ trigger.input.all }}', parallel: 2}"
CALL = "{url: '${{ vars.sink }}/item/${{ item }}', body: {}}"


def polling(options=""):
    return manual(
        f"{{id: ask, http_call: {{url: '${{{{ vars.sink }}}}/ask', accept_status: 404}}, retry: {{attempts: 2, backoff: 1h}}, poll: {{until: '${{{{ output.status == 200 }}}}', every: 1h, {options}}}}}"
    )


async def test_items_run_two_at_a_time_under_their_own_keys_and_a_retry_repeats_only_the_failed(rig, sink):
    release = asyncio.Event()
    for item in "ab":
        sink.hold(f"/item/{item}", release)
    sink.answer("/item/c", 400, 200)
    await rig.run(
        manual(
            f"[{{id: call, for_each: {EACH}, http_call: {CALL}}}, {{id: sum, set: {{all: '${{{{ steps.call | map(attribute=\"item\") | join }}}}'}}}}]"
        )
    )
    run_id = await rig.trigger(all=list("abcd"))
    await until(lambda: len(sink.received) == 2)
    await rig.turns(loop="leasing")
    assert len(sink.received) == 2
    release.set()
    assert (await rig.reaches(run_id, "dead_letter"))["error"]["step_id"] == "call"
    await rig.change(f"runs/{run_id}/retry")
    assert (await rig.reaches(run_id, "completed"))["step"]["sum"]["output"] == {"all": "abcd"}
    assert sorted(received.path[-1] for received in sink.received) == list("abccd")
    assert len({received.headers["Idempotency-Key"] for received in sink.received}) == 4


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([1, "1"], "two items have the key"),
        ("abc", "expected a list"),
        (list(range(10_001)), "limit of 10,000"),
    ],
)
async def test_a_bad_list_fails_before_any_item_runs(rig, sink, items, message):
    await rig.run(manual(f"{{id: call, for_each: {EACH}, http_call: {CALL}}}"))
    assert message in (await rig.reaches(await rig.trigger(all=items), "dead_letter"))["error"]["message"]
    assert sink.received == []


async def test_a_pause_holds_the_next_item_and_a_wake_ends_an_items_backoff(rig, sink):
    sink.answer("/item/a", 503, 200)
    await rig.run(
        manual(
            f"{{id: call, for_each: '${{{{ trigger.input.all }}}}', http_call: {CALL}, retry: {{backoff: 1h}}}}"
        )
    )
    run_id = (await rig.reaches(await rig.trigger(all=["a", "b"]), "waiting_delay"))["id"]
    await rig.change("workflows/job/pause")
    await rig.change(f"delays/{run_id}/wake")
    await rig.reaches(run_id, "queued")
    await rig.change("workflows/job/resume")
    await rig.reaches(run_id, "completed")
    assert [received.path[-1] for received in sink.received] == list("aab")


async def tries(rig, run_id, count):
    for _ in range(count):
        await rig.reaches(run_id, "waiting_delay")
        before = len(rig.sink.received)
        await rig.change(f"delays/{run_id}/wake")
        await until(lambda: len(rig.sink.received) > before)  # noqa: B023


async def test_a_poll_is_parked_between_tries_and_outlasts_brief_outages(rig, sink):
    sink.answer("/ask", 404, 503, 404, 503, 200)
    await rig.run(polling())
    run_id = await rig.trigger()
    await tries(rig, run_id, 4)
    assert (await rig.reaches(run_id, "completed"))["step"]["ask"]["output"]["timed_out"] is False


@pytest.mark.parametrize(
    ("last", "mode", "ending"), [(404, "proceed", True), (404, "fail", "timeout"), (503, "proceed", "http")]
)
async def test_only_an_answer_can_time_a_poll_out(rig, sink, last, mode, ending):
    sink.answer("/ask", 404, last)
    await rig.run(polling(f"timeout: 2h, on_timeout: {mode}"))
    run_id = (await rig.reaches(await rig.trigger(), "waiting_delay"))["id"]
    await rig.sql(
        """UPDATE rflow.workflow_runs SET progress = jsonb_set(progress::jsonb, '{state,deadline}', '"2000-01-01T00:00:00Z"')::json"""
    )
    await tries(rig, run_id, 2 if last == 503 else 1)
    run = await rig.reaches(run_id, "completed" if ending is True else "dead_letter")
    assert (run["error"]["kind"] if run["error"] else run["step"]["ask"]["output"]["timed_out"]) == ending
