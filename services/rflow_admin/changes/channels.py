"""`channels test`."""

from dataclasses import dataclass
from uuid import uuid4

from rflow_admin.changes.base import Change, Context, Plan, wrong_state
from rflow_admin.changes.results import ChannelResult
from rflow_admin.changes.targets import find_declared
from rflow_channels.alert import Alert
from rflow_channels.delivery import PAGERS
from rflow_journal import incidents, notify, presence
from rflow_journal.notify import Topic


@dataclass
class ProveChannel(Change):
    """Sends a test message the way of a real alert, through the journal and a monitor."""

    action = "channels.test"

    name: str

    async def plan(self, cx: Context) -> Plan:
        channel = find_declared(cx.project.notifications.channels, self.name, "channel")
        if not any(heartbeat.service == "monitor" for heartbeat in await presence.alive(cx.db)):
            raise wrong_state("no monitor is running, so no alert would be delivered")
        warnings = ["this may PAGE someone, and is resolved at once"] if channel.kind in PAGERS else []
        return Plan(f"send a test message to {self.name} ({channel.kind})", warnings)

    async def apply(self, cx: Context) -> ChannelResult:
        alert = Alert(
            "test",
            cx.project.name,
            "firing",
            "info",
            f"a test of channel {self.name}, by {cx.actor.name}",
            str(uuid4()),
        )
        (notice_id,) = await incidents.queue_notices(cx.db, [self.name], alert, None)
        await notify.send(cx.db, Topic.NOTICES)
        return {"notice_id": notice_id, "status": "queued"}
