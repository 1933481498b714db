"""Who may vote on an approval, and what stands between a yes and the chain."""

from collections.abc import Iterable
from dataclasses import replace

from rflow_admin.tokens import Actor
from rflow_engine.lineages import step_keys
from rflow_engine.sends.calls import calls_in
from rflow_engine.workflows import definitions
from rflow_journal import accounts, audit, presence, runs, workflows
from rflow_journal.approvals import ApprovalOfWorkflow
from rflow_journal.base import Connection
from rflow_journal.documents import DecodedCall
from rflow_journal.statuses import ApprovalStatus
from rflow_project.models.project import Project


async def _excluded(db: Connection, project: Project, request: ApprovalOfWorkflow) -> list[str]:
    """Whom `exclude_starter` bars, if it is in the file now or in the steps that the run is following."""
    members = await runs.of_lineages(db, [request.lineage_id])
    began = await definitions.workflow_at(db, members[-1].revision, members[-1].defined_as)
    tasks = (
        step_keys.task_of(each, request.step_key)
        for each in (began, project.workflows.get(request.workflow_name, began))
    )
    if not any(task and task.approval and task.approval.exclude_starter for task in tasks):
        return []
    starters = await audit.starters_of(db, [request.lineage_id], with_rollbacks=True)
    return starters.get(request.lineage_id, [])


async def why_excluded(
    db: Connection, project: Project, request: ApprovalOfWorkflow, actor: Actor
) -> str | None:
    """Why `exclude_starter` bars the actor from approving, if it does."""
    if actor.name in await _excluded(db, project, request):
        return f"{actor.name} started this run, so somebody else must approve it"
    return None


async def without_lapsed_votes(
    db: Connection, project: Project, request: ApprovalOfWorkflow
) -> ApprovalOfWorkflow:
    """A pending request, with only the votes of those who may still approve it."""
    if request.status != ApprovalStatus.PENDING or not request.approvers:
        return request
    excluded = await _excluded(db, project, request)
    standing = project.config.standing_votes(request.approvers, request.badges, excluded)
    return replace(request, approvers=standing)


async def current_signers(db: Connection, project: Project, calls: Iterable[DecodedCall]) -> dict[str, str]:
    """What the file now calls each signer of these calls, by the name that the call has.

    A key, a Safe or a pool that has been renamed since the request is found by its addresses.
    """
    published = await accounts.signer_addresses(db)
    by_accounts = {
        frozenset(published.get(each) for each in signer.pool or [name]): name
        for name, signer in reversed(project.signers.items())
    }
    senders = {call["signer"]: call["sender"] for call in calls}  # a pool's is "A or B"
    return {
        name: name if name in project.signers else by_accounts.get(frozenset(sender.split(" or ")), name)
        for name, sender in senders.items()
    }


async def what_holds(db: Connection, project: Project, request: ApprovalOfWorkflow) -> list[str]:
    """What would keep the call from going out, if it were approved now."""
    state = await workflows.get(db, request.workflow_name)
    cause = state and not step_keys.is_undo(request.step_key) and workflows.paused_by(state)
    holds = [f"{request.workflow_name} is paused by {cause}"] if cause else []
    frozen = await accounts.freezes(db)
    networks = await presence.networks(db)
    calls = calls_in(request.call)
    signers = await current_signers(db, project, calls)
    for name, chain_id in sorted({(signers[call["signer"]], call["chain_id"]) for call in calls}):
        keys = project.signers[name].keys if name in project.signers else ()
        if name in frozen or (keys and all(key in frozen for key in keys)):
            holds.append(f"signer {name} is frozen")
        if chain_id in networks and networks[chain_id].halted:
            holds.append(f"network {project.network_name(chain_id)} is halted")
    return holds
