"""Indexer stalls, RPC outages and halted networks."""

from collections.abc import AsyncIterator
from datetime import datetime

from rflow_chain.errors import throttling_message
from rflow_engine.incidents import alerts, overview
from rflow_engine.incidents.alerts import IncidentKind, NewIncident
from rflow_journal import presence
from rflow_monitor.checks.context import CheckContext, Heights
from rflow_values.durations import duration_text


async def stalls(context: CheckContext) -> AsyncIterator[NewIncident]:
    project = context.project
    if not project.config.monitoring:
        return
    views = await presence.networks(context.db)
    moving = await overview.moving_cursors(context.db)
    marks = {incident.subject: incident.mark for incident in context.open}
    throttled = {each.name: each.throttled_by for each in await overview.networks(context.db, project)}
    for name, network in project.networks.items():
        if f"__{IncidentKind.HISTORY}:{name}" in marks:  # that incident says why they stand still
            continue
        own = [cursor for cursor in moving if cursor.chain_id == network.chain_id]
        view = views.get(network.chain_id)
        seen = context.heights.get(name)
        mark = str(max((cursor.moved_at for cursor in own), default=None))
        message = f"the head of {name} moves, but its cursors have stood still for {duration_text(project.stall_after)}"
        message += "".join(f". {throttling_message(name, label)}" for label in throttled[name][:1])
        trouble = NewIncident(IncidentKind.INDEXER, name, message, severity="critical", mark=mark)
        before = view.watch if view else None
        watch = before
        if not own or not isinstance(seen, Heights) or (view and view.halted):
            watch = None
        elif watch is None or watch["mark"] != mark:
            watch = {"mark": mark, "head": seen.head, "since": None}
        # The clock starts only once there is a new block to read, so a chain that was idle is no stall.
        elif (
            not watch["since"]
            and seen.head > watch["head"]
            and any((c.block or 0) < seen.confirmed for c in own)
        ):
            watch = {**watch, "since": context.now.isoformat()}
        if watch != before:
            await presence.change_network(context.db, network.chain_id, watch=watch)
        since = watch and watch["since"] and max(datetime.fromisoformat(watch["since"]), context.booted_at)
        if own and (
            marks.get(trouble.subject) == mark or (since and context.now - since >= project.stall_after)
        ):
            yield trouble


async def outages(context: CheckContext) -> AsyncIterator[NewIncident]:
    for network in await overview.networks(context.db, context.project):
        if network.halted:
            yield NewIncident(
                IncidentKind.NETWORK,
                network.name,
                alerts.network_is_halted(network.name, network.halted),
                severity="critical",
            )
        seen = context.heights.get(network.name)
        if context.project.config.monitoring and (error := seen if isinstance(seen, str) else network.error):
            yield NewIncident(IncidentKind.RPC, network.name, error)
