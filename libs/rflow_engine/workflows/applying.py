"""Making a checked project file the current revision."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind
from rflow_engine.runs import concurrency
from rflow_engine.triggers import placement
from rflow_engine.workflows import breaker, definitions
from rflow_engine.workflows.definitions import NoRevision, Revision
from rflow_journal import accounts, audit, notify, revisions, runs, schedules, sends, slots, workflows
from rflow_journal.base import Connection, now
from rflow_journal.notify import Topic
from rflow_journal.statuses import AuditKind
from rflow_project.loading import ProjectFile
from rflow_project.models.project import Project
from rflow_project.models.workflows import Workflow
from rflow_values import exact_json
from rflow_values.errors import RflowError

_SECTIONS = ("networks", "signers", "contracts", "vars", "secrets", "workflows")

_RUNS_NAMED = 5


class ApplyRefused(RflowError):
    pass


@dataclass
class ApplyPlan:
    revision: int
    changes: list[str] = field(default_factory=list)  # empty when the file is the current revision
    consequences: list[str] = field(default_factory=list)


async def apply(
    db: Connection, file: ProjectFile, *, actor: str, dry_run: bool = False, allow_history: bool = False
) -> ApplyPlan:
    """What the file changes, after storing it as the current revision unless this is a dry run.

    Raises ApplyRefused if that could strand a send or pay an event again.
    """
    await workflows.lock_all(db)
    new = file.project
    try:
        current = await definitions.load(db)
    except NoRevision:
        current = Revision(0, Project(name=new.name))
    if current.number and exact_json.dumps(await revisions.document(db, current.number)) == exact_json.dumps(
        file.document
    ):
        return ApplyPlan(current.number)
    plan = ApplyPlan(
        current.number + 1, _changes(current.project, new) or ["~ the file's form, not its meaning"]
    )
    renames = await _renames(db, new)
    plan.changes += [f"~ workflows.{before} becomes {after}" for before, after in renames.items()]
    refusals = await _sends_left_behind(db, current.project, new)
    history = await placement.repeated_history(db, current.project, new, renames)
    if history and not allow_history:
        refusals += [
            f"{line}. If it is a rename, add renamed_from. If it is meant, use --allow-history."
            for line in history
        ]
    if refusals:
        raise ApplyRefused("\n".join(refusals))
    plan.consequences = history + await _affected_runs(db, new, renames)
    if not dry_run:
        await revisions.add(db, plan.revision, file.document)
        await _update_state(db, current.project, new, renames)
        await audit.record(
            db,
            AuditKind.CHANGE,
            actor=actor,
            action="apply",
            target=f"revision {plan.revision}",
            args={"changes": plan.changes},
        )
        await notify.send(db, Topic.REVISION)
    return plan


def _changes(old: Project, new: Project) -> list[str]:
    """A line for each part that differs. It gives names only, since a value may be a secret."""
    lines = [
        f"~ {key}"
        for key in type(new).model_fields
        if key not in _SECTIONS and getattr(old, key) != getattr(new, key)
    ]
    for section in _SECTIONS:
        before: Mapping[str, Any] = getattr(old, section)
        after: Mapping[str, Any] = getattr(new, section)
        lines += [f"+ {section}.{name}" for name in after if name not in before]
        lines += [f"~ {section}.{name}" for name in after if name in before and before[name] != after[name]]
        lines += [f"- {section}.{name}" for name in before if name not in after]
    return lines


async def _renames(db: Connection, new: Project) -> dict[str, str]:
    """The new name of each workflow that is yet to be renamed.

    Those that have been are left out, so that `renamed_from` can stay in the file.
    """
    known = {state.name for state in await workflows.list_all(db)}
    renames = {}
    for name, workflow in new.workflows.items():
        if workflow.renamed_from and workflow.renamed_from in known:
            if name in known:
                raise ApplyRefused(
                    f"{workflow.renamed_from} cannot become {name}, which has a history of its own. Choose a new name."
                )
            renames[workflow.renamed_from] = name
    return renames


async def _affected_runs(db: Connection, new: Project, renames: dict[str, str]) -> list[str]:
    """A line for each group of unfinished runs whose steps the file edits."""
    affected: Counter[tuple[str, str]] = Counter()
    named: dict[tuple[str, str], list[str]] = {}
    for group in await runs.count_unfinished(db, _RUNS_NAMED):
        name = group.workflow_name
        began = await definitions.workflow_at(db, group.revision, group.defined_as)
        if fate := definitions.fate_of_edited(began, new.workflows.get(renames.get(name, name))):
            affected[name, fate] += group.count
            named.setdefault((name, fate), []).extend(map(str, group.oldest))
    fates = {
        "dead_letter": "be dead-lettered at their next step",
        "finish": "finish under the steps they began with",
    }
    return [
        f"{count} unfinished run(s) of {name} will {fates[fate]}: {', '.join(named[name, fate][:_RUNS_NAMED])}"
        + (" and more" if count > _RUNS_NAMED else "")
        for (name, fate), count in affected.items()
    ]


async def _sends_left_behind(db: Connection, old: Project, new: Project) -> list[str]:
    """A refusal for each signer or network that the file takes from under a send."""
    refusals = []
    for group in await sends.in_flight(db):
        signer = group.signer
        chain_id = group.chain_id
        wait = f"{group.count} send(s) are in flight. Apply again once they are confirmed."
        network = old.network_name(chain_id)
        if network and (network not in new.networks or new.networks[network].chain_id != chain_id):
            refusals.append(f"network {network} cannot be removed or given another chain_id: {wait}")
        if _repoints(old, new, signer):
            refusals.append(f"signer {signer} cannot be removed or given another key: {wait}")
    for chain_id in await sends.chains_with_unfinal_failures(db):
        if old.network_name(chain_id) and not new.network_name(chain_id):
            refusals.append(
                f"network {old.network_name(chain_id)} cannot be removed yet: a send that failed there is not final."
            )
    return refusals


def _repoints(old: Project, new: Project, signer: str) -> bool:
    """Whether the signer is removed, or given another key."""
    before = old.signers.get(signer)
    after = new.signers.get(signer)
    return before is not None and (after is None or after.source != before.source)


async def _update_state(db: Connection, old: Project, new: Project, renames: dict[str, str]) -> None:
    for before, after in renames.items():
        await workflows.rename(db, before, after)
    earlier = {renames.get(name, name): workflow for name, workflow in old.workflows.items()}
    for name in earlier.keys() - new.workflows.keys():
        await workflows.change(db, name, declared=False, is_watcher=False, circuit_override=None)
        await breaker.close_if_disabled(db, new, name)
        await alerts.resolve_for(db, name, *set(IncidentKind) - {IncidentKind.LIVENESS})
    for name in new.workflows:
        await _update_workflow(db, new, name, earlier.get(name))
    for name in old.signers:
        if _repoints(old, new, name):
            await accounts.forget_address(db, name)
        if name not in new.signers:
            await accounts.unfreeze(db, name, None)
    await placement.place_cursors(db, new)


async def _update_workflow(db: Connection, project: Project, name: str, before: Workflow | None) -> None:
    after = project.workflows[name]
    if after == before:
        return
    limit = after.concurrency.limit if after.concurrency else None
    await workflows.declare(db, name, is_watcher=after.watches_failures, concurrency_limit=limit)
    if before is None or before.circuit_breaker != after.circuit_breaker:
        await workflows.change(db, name, circuit_override=None)
        await breaker.close_if_disabled(db, project, name)
    if before is None or before.concurrency != after.concurrency:
        await concurrency.rekey(db, project, name, await slots.lock_unfinished(db, name))
    if after.timetable and (before is None or before.timetable != after.timetable):
        await schedules.mark(db, name, await now(db))
