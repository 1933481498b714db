"""`cursors set`."""

from dataclasses import dataclass

from rflow_admin.changes.base import Context, Plan, wrong_state
from rflow_admin.changes.results import CursorResult
from rflow_admin.changes.targets import WorkflowChange
from rflow_admin.problems import ApiError, Code
from rflow_engine.triggers import repeats
from rflow_engine.triggers.placement import placements
from rflow_journal import cursors, notify, presence
from rflow_journal.notify import Topic


@dataclass
class SetCursor(WorkflowChange):
    action = "cursors.set"

    network: str
    block: int
    allow_history: bool = False

    async def plan(self, cx: Context) -> Plan:
        await self.lock_workflow(cx)
        network = cx.project.networks.get(self.network)
        cursor = (
            await cursors.get(cx.db, self.workflow, network.chain_id, lock=cx.will_apply) if network else None
        )
        if cursor is None or not cursor.active:
            raise ApiError(Code.NOT_FOUND, f"{self.workflow} has no cursor on {self.network}")
        self._cursor = cursor
        block = self.block
        lowest_block = next(
            placement.lowest_block
            for placement in placements(cx.project, cx.project.workflows[self.workflow])
            if placement.chain_id == cursor.chain_id
        )
        if block < lowest_block:
            raise ApiError(
                Code.BELOW_ANCHOR, f"block {block} is before the deployment. The lowest is {lowest_block}."
            )
        if block == cursor.block:
            raise ApiError(Code.ALREADY_AT_TARGET, f"the cursor is already at block {block}")
        is_rescan = cursor.block is None or block < cursor.block
        if is_rescan:
            warnings = [
                f"this RESCANS from block {block + 1}: each event there that has no run yet will fire"
            ]
        else:
            warnings = [
                f"this SKIPS blocks {(cursor.block or 0) + 1} to {block}: their events will never fire"
            ]
        if is_rescan and (
            paid := await repeats.paid_by_another(cx.db, cx.project, self.workflow, cursor.chain_id, block)
        ):
            if not self.allow_history:
                raise wrong_state(f"{paid}. If it is meant to pay again, use --allow-history.")
            warnings.append(f"this will PAY AGAIN: {paid}")
        view = (await presence.networks(cx.db)).get(cursor.chain_id)
        if view and view.head is not None and block > view.head:
            warnings.append(
                f"the chain is only at block {view.head}, so this skips events that are yet to come"
            )
        summary = f"set the cursor of {self.workflow} on {self.network} from block {cursor.block} to {block}"
        return Plan(
            summary, warnings, {"from": cursor.block, "to": block}, essence=[is_rescan, cursor.version]
        )

    async def apply(self, cx: Context) -> CursorResult:
        await cursors.set_block(cx.db, self.workflow, self._cursor.chain_id, self.block)
        await notify.send(cx.db, Topic.CURSORS)
        return {"block": self.block, "previous_block": self._cursor.block}
