"""Brings back a pinned journal and its chain, as if the release had been killed two minutes ago."""

import re
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

from tests.compat.journal.chains import rebuilt_chain
from tests.compat.journal.deployment import pinned_rig
from tests.compat.journal.dumps import load_journal

_MINUTE = timedelta(minutes=1)
# Long enough for the release's leases to have run out.
_DOWNTIME = 2 * _MINUTE
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d")
_HASH = re.compile(r"0x[0-9a-f]{64}")


@asynccontextmanager
async def restored(pin, folder, database_url, sink):
    """A rig on the journal, which is not yet migrated. Its `pinned(name)` gives a pinned file's text, as of now."""
    stopped_at = datetime.fromisoformat(pin.read_json("release.json")["stopped_at"])
    # Whole minutes, so that the times in cron keys are still on the schedule.
    shift = (datetime.now(UTC) - _DOWNTIME - stopped_at) // _MINUTE * _MINUTE
    with rebuilt_chain(pin.read_json("chain.json"), int(shift.total_seconds())) as chain:
        new_hashes = chain.new_hashes()
        async with pinned_rig(folder, database_url, chain, sink) as rig:
            rig.pinned = lambda name: _moved(pin.read(name), shift, new_hashes)
            await load_journal(database_url, rig.pinned("journal.sql"))
            yield rig


def _moved(text, shift, new_hashes):
    """The text with its times shifted, each in the form that it had, and with the rebuilt blocks' hashes."""
    text = _TIME.sub(lambda time: (datetime.fromisoformat(time[0]) + shift).isoformat(time[1]), text)
    return _HASH.sub(lambda found: new_hashes.get(found[0], found[0]), text)
