"""Making a checked project file the current revision."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rflow_engine import restoring
from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind
from rflow_engine.runs import concurrency
from rflow_engine.sends import freezes
from rflow_engine.sets import standing
from rflow_engine.triggers import placement
from rflow_engine.workflows import apply_guards, breaker, definitions
from rflow_engine.workflows.definitions import NoRevision, Revision
from rflow_journal import (
    accounts,
    audit,
    locks,
    notify,
    revisions,
    runs,
    schedules,
    slots,
    workflows,
)
from rflow_journal.base import Connection, now
from rflow_journal.notify import Topic
from rflow_journal.statuses import AuditKind
from rflow_project.loading import ProjectFile
from rflow_project.models.project import Project
from rflow_project.models.workflows import Workflow
from rflow_values import exact_json
from rflow_values.errors import RflowError

_SECTIONS = ("networks", "signers", "address_sets", "contracts", "vars", "secrets", "workflows")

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
    if not dry_run:
        await locks.lock_everything(db)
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
    refusals = await apply_guards.sends_left_behind(db, current.project, new)
    refusals += await apply_guards.unreadable_by_older_replicas(db, file)
    refusals += await apply_guards.delays_left_behind(db, current.project, new)
    refusals += await standing.refusals(db, current.project, new)
    history = await placement.repeated_history(db, current.project, new, renames)
    if history and not allow_history:
        refusals += [
            f"{line}. If it is a rename, add renamed_from. If it is meant, use --allow-history."
            for line in history
        ]
    cooldowns = await apply_guards.forgotten_cooldowns(db, current.project, new, renames)
    if not allow_history:
        refusals += [f"{line}. Wait until it is over, or use --allow-history." for line in cooldowns]
    if refusals:
        raise ApplyRefused("\n".join(refusals))
    plan.consequences = history + cooldowns + await _affected_runs(db, new, renames)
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
    is_recovering = await restoring.is_under_way(db)
    await _update_signers(db, old, new)
    await standing.follow_file(db, old, new)
    await restoring.freeze_new_signers(db, old, new, was_under_way=is_recovering)
    await freezes.follow_sets(db, new)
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


async def _update_signers(db: Connection, old: Project, new: Project) -> None:
    """Forgets the addresses of names that have lost their keys. A frozen key stays frozen under any other name."""
    await accounts.pin_freezes(db)
    frozen = await accounts.frozen_names(db)
    for name, before in old.signers.items():
        if before.pool:
            await _pass_on_pool_freeze(db, old, new, name, frozen.get(name))
            continue
        if not apply_guards.repoints(old, new, name):
            continue
        await accounts.forget_address(db, name)
        # No executor may have said what the key's address is, so its new names are frozen too.
        heirs = [heir for heir, signer in new.signers.items() if signer.identity == before.identity]
        heirs = [heir for heir in heirs if heir not in old.signers] or heirs
        for heir in heirs if name in frozen else ():
            await freezes.freeze(db, new, heir, frozen[name])
        if name not in new.signers or before.hd or new.signers[name].why_no_address:
            await accounts.forget_freeze(db, name)
        if name in frozen and name in new.signers:
            await freezes.freeze(db, new, name, frozen[name])
    for name, safe in new.safes.items():
        await accounts.publish_address(db, name, safe.address)


async def _pass_on_pool_freeze(
    db: Connection, old: Project, new: Project, name: str, reason: str | None
) -> None:
    """Freezes whatever a frozen pool comes to stand for: new members, a key of its name, or a pool in its place."""
    if reason is None:
        return
    earlier = {*old.signers[name].keys}
    after = new.signers.get(name)
    if after and after.pool:
        await accounts.freeze_pool(db, name, {*after.pool} - earlier, reason)
        return
    await accounts.forget_freeze(db, name)
    if after:
        await freezes.freeze(db, new, name, reason)
    for heir, signer in new.signers.items():
        if signer.pool and heir not in old.signers and earlier.intersection(signer.pool):
            await accounts.freeze_pool(db, heir, signer.pool, reason)
