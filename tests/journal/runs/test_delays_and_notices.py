from datetime import UTC, datetime

import pytest
from standardwebhooks.webhooks import Webhook

from tests.support.projects import manual

SECRET = "whsec_" + "c2VjcmV0" * 4


@pytest.mark.parametrize("until", ["2099-01-01T01:00:00+01:00", 4070908800])
async def test_a_delay_is_a_row_that_is_due_at_its_time(rig, until):
    await rig.run(
        manual("[{id: past, delay: {until: 0}}, {id: nap, delay: {until: '${{ trigger.input.at }}'}}]")
    )
    await rig.reaches(await rig.trigger(at=until), "waiting_delay")
    assert await rig.sql("SELECT due_at, lease_owner FROM rflow.workflow_runs") == [
        (datetime(2099, 1, 1, tzinfo=UTC), None)
    ]


async def test_a_delay_ends_by_itself(rig):
    await rig.run(manual("{id: nap, delay: 100ms}"))
    (attempt,) = (await rig.reaches(await rig.trigger(), "completed"))["step"]["nap"]["attempts"]
    started, finished = (datetime.fromisoformat(attempt[key]) for key in ("started_at", "finished_at"))
    assert (finished - started).total_seconds() >= 0.1


async def test_a_notice_is_signed_and_a_retry_goes_only_to_the_channel_that_failed(rig, sink):
    rig.variables["HOOK_SECRET"] = SECRET
    channels = {
        name: {"webhook": {"url": f"{sink.url}/{name}", "secret": "${HOOK_SECRET}"}} for name in ("a", "b")
    }
    sink.answer("/b", 503, 200)
    step = "{id: tell, notify: {channels: [a, b], message: 'hi ${{ 1 + 1 }}', severity: warning}, retry: {backoff: 0s}}"
    await rig.run({"notifications": {"channels": channels}}, manual(step))
    await rig.reaches(await rig.trigger(), "completed")
    assert (len(sink.at("/a")), len(sink.at("/b"))) == (1, 2)
    assert len({received.headers["webhook-id"] for received in sink.received}) == 1
    body = Webhook(SECRET).verify(sink.received[0].body, dict(sink.received[0].headers))
    assert body == {
        "kind": "notify",
        "subject": "job",
        "state": "firing",
        "severity": "warning",
        "message": "hi 2",
    }
