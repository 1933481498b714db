"""`sessions clean`."""

from dataclasses import dataclass

from rflow_admin.changes.base import Change, Context, Plan, wrong_state
from rflow_admin.changes.results import CleanResult
from rflow_journal import rehearsals
from rflow_journal.statuses import RehearsalStatus


@dataclass
class CleanSessions(Change):
    action = "sessions.clean"
    workflow: str | None

    async def plan(self, cx: Context) -> Plan:
        found = await rehearsals.list_all(cx.db, self.workflow)
        if not found:
            raise wrong_state("no rehearsal is left over")
        self._ids = [rehearsal.id for rehearsal in found]
        running = sum(rehearsal.status == RehearsalStatus.RUNNING for rehearsal in found)
        warnings = [f"{running} of them are still running, and will be stopped"] if running else []
        return Plan(f"remove {len(found)} rehearsal(s) and their reports", warnings, essence=self._ids)

    async def apply(self, cx: Context) -> CleanResult:
        await rehearsals.remove(cx.db, self._ids)
        return {"count": len(self._ids)}
