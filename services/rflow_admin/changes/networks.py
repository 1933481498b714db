"""`networks resume`."""

from dataclasses import dataclass

from rflow_admin.changes.base import Change, Context, Plan, wrong_state
from rflow_admin.changes.results import NetworkResult
from rflow_admin.changes.targets import find_declared
from rflow_journal import notify, presence
from rflow_journal.notify import Topic


@dataclass
class ResumeNetwork(Change):
    action = "networks.resume"

    name: str

    async def plan(self, cx: Context) -> Plan:
        self._chain_id = find_declared(cx.project.networks, self.name, "network").chain_id
        view = (await presence.networks(cx.db)).get(self._chain_id)
        if view is None or not view.halted:
            raise wrong_state(f"network {self.name} is not halted")
        warning = (
            "blocks that counted as final are gone. A send in them is mined again at its nonce "
            "unless it is marked final, and an event that came back under another transaction hash will be PAID AGAIN"
        )
        return Plan(f"resume {self.name} on the chain that its RPC now serves ({view.halted})", [warning])

    async def apply(self, cx: Context) -> NetworkResult:
        await presence.change_network(cx.db, self._chain_id, halted=None, accepts_reorg=True)
        await notify.send(cx.db, Topic.CURSORS, Topic.SENDS)
        return {"halted": False}
