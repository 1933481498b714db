"""A for_each costs the same for each item, however long its list is."""

from collections import Counter

import pytest
from aiohttp import web

from rflow_journal import steps
from rflow_journal.steps import StepAttempt
from tests.support.effort import only_in_soak
from tests.support.projects import manual
from tests.support.waiting import until

COUNT = 60
EACH = """{id: tell, for_each: {items: '${{ trigger.input.list }}'}, retry: {attempts: 2, backoff: 1ms},
    http_call: {url: '${{ vars.sink }}/tell', body: {n: '${{ item }}'}},
    compensate: {retry: {attempts: 2, backoff: 1ms}, http_call: {url: '${{ vars.sink }}/untell', body: {n: '${{ item }}'}}}}"""


@pytest.fixture
def loads(rig, sink, monkeypatch):
    """How often each attempt is read. Every call fails once, so that the run parks at each item."""
    read = Counter()
    original = steps.rows

    async def counted(db, record, statement):
        found = await original(db, record, statement)
        read.update(each.number for each in found if record is StepAttempt)
        return found

    async def fails_once(received):
        same = [each for each in sink.at(received.path) if each.body == received.body]
        return web.json_response({}, status=200 if len(same) > 1 else 503)

    monkeypatch.setattr(steps, "rows", counted)
    monkeypatch.setattr("rflow_executor.runner.pool._POLL_EVERY", 0.005)
    sink.default = fails_once
    return read


async def ends(rig, status):
    await until(lambda: rig.value("SELECT status = :status FROM rflow.workflow_runs", status=status))


@only_in_soak
async def test_each_executor_reads_an_item_at_most_once_however_often_the_run_parks(rig, sink, loads):
    await rig.apply(manual(EACH))
    await rig.start("admin", "executor", "executor:2")
    run_id = await rig.trigger(list=list(range(COUNT)))
    await ends(rig, "completed")
    assert [each.json["n"] for each in sink.at("/tell")] == [n for n in range(COUNT) for _ in "12"]
    assert max(loads.values(), default=0) <= 2

    await rig.stop("executor:2")
    await rig.change(f"runs/{run_id}/rollback")
    loads.clear()
    await ends(rig, "rolled_back")
    assert [each.json["n"] for each in sink.at("/untell")] == [
        n for n in reversed(range(COUNT)) for _ in "12"
    ]
    assert max(loads.values()) <= 3

    first = await rig.get(f"runs/{run_id}", items=5)
    last = await rig.get(f"runs/{run_id}", items=5, items_after=2 * COUNT - 1)
    assert (first["item_counts"], first["next_items"], last["next_items"]) == (
        {"tell": {"completed": COUNT}},
        5,
        None,
    )
    assert [step["id"] for step in first["steps"]] == [
        "tell/items",
        *(f"tell/item/{n}" for n in range(5)),
        "tell",
    ]
    assert [result["item"] for result in first["steps"][-1]["output"]] == list(range(5))
    assert len((await rig.get(f"runs/{run_id}"))["steps"]) == 2 * COUNT + 2
    (log,) = (await rig.get(f"runs/{run_id}/rollback-log", items=3))["items"]
    assert (len(log["compensations"]), log["compensation_counts"]) == (
        3,
        {"completed": COUNT, "failed": COUNT},
    )


async def test_items_that_failed_are_not_tried_again_until_a_retry_and_are_all_counted(rig, sink, loads):
    sink.answer("/tell", 503)
    await rig.apply(manual(EACH))
    await rig.start("admin", "executor")
    run_id = await rig.trigger(list=list(range(30)))
    await ends(rig, "dead_letter")
    assert len(sink.at("/tell")) == 60
    assert (await rig.show(run_id))["error"]["message"].startswith("30 of 30 item(s) failed. tell/item/0:")
    sink.answer("/tell", 200)
    await rig.change(f"runs/{run_id}/retry")
    await ends(rig, "completed")
    assert len(sink.at("/tell")) == 90
