"""Runs over time."""

from datetime import datetime, timedelta

from pydantic import BaseModel

from rflow_journal import activity
from rflow_journal.base import Connection, now

_BUCKETS = 60


class Bucket(BaseModel):
    start: datetime
    runs: dict[str, int]
    """Those that ended in it, by status."""


class Activity(BaseModel):
    buckets: list[Bucket]


async def read_activity(db: Connection, hours: int, workflow: str | None) -> Activity:
    width = timedelta(hours=hours) / _BUCKETS
    start = (await now(db)).replace(second=0, microsecond=0) + timedelta(minutes=1, hours=-hours)
    buckets = [Bucket(start=start + width * number, runs={}) for number in range(_BUCKETS)]
    for ended in await activity.since(db, start, width, workflow):
        buckets[min((ended.bucket - start) // width, _BUCKETS - 1)].runs[ended.status] = ended.count
    return Activity(buckets=buckets)
