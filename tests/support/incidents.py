"""Watching a monitor at work. The clock is moved by ageing the journal's own times."""

from tests.support.projects import manual, merge
from tests.support.waiting import until

WATCHED = {
    "config": {"monitoring": {"interval": "250ms", "indexer_stall_after": "5m", "notify": "ops"}},
    "notifications": {"channels": {"ops": {"webhook": {"url": "${OPS}"}}}},
}
QUIET = merge(WATCHED, manual("{id: note, set: {}}", liveness="{max_silence: 30m}"))


async def an_hour_passes(rig):
    await rig.keep_quiet_for("1 hour")
    await rig.sql(
        """UPDATE rflow.networks SET watch = jsonb_set(watch::jsonb, '{since}', '"2000-01-01T00:00:00+00:00"')::json WHERE watch->>'since' IS NOT NULL"""
    )


async def rounds(rig, monitor="monitor"):
    """Waits for rounds that know the chain as it is now. A monitor keeps a head for some time."""
    await until(lambda: rig.services[monitor]._leadership.lease)
    await rig.turns(monitor, "checks", count=0)  # the round before might yet store an older head
    rig.services[monitor]._heights.clear()
    await rig.turns(monitor, "checks")


async def told(rig, subject):
    await until(lambda: rig.value("SELECT count(*) = 0 FROM rflow.notices WHERE due_at IS NOT NULL"))
    return [notice.json["state"] for notice in rig.sink.at("/ops") if notice.json["subject"] == subject]
