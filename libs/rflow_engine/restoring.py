"""What is done to a database that has been restored from a backup, before any service runs on it."""

from rflow_engine.sends import freezes
from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import NoRevision
from rflow_journal import accounts, audit, locks, notify, seals, sign_ins
from rflow_journal.base import Connection
from rflow_journal.notify import Topic
from rflow_journal.statuses import AuditKind
from rflow_project.models.project import Project

RESTORED = "the database was restored from a backup"  # it is stored, as the end of each such freeze's reason
_FROM_BEFORE = ", from before the restore"


def is_for_restore(reason: str | None) -> bool:
    return reason is not None and reason.endswith(RESTORED)


def is_from_before(reason: str) -> bool:
    """Whether the freeze was in the backup. It may be for a leaked key, so no recovery lifts it."""
    return reason.endswith(_FROM_BEFORE)


async def is_under_way(db: Connection) -> bool:
    """Whether any signer is still frozen for a restore."""
    return any(map(is_for_restore, (await accounts.frozen_names(db)).values()))


async def freeze_new_signers(db: Connection, old: Project, new: Project, *, was_under_way: bool) -> None:
    """Today's file may have signers that the backup lacked, and that have paid since."""
    if was_under_way or (not old.signers and await seals.restored_at(db)):
        for name, signer in new.signers.items():
            if not signer.pool and (name not in old.signers or old.signers[name].identity != signer.identity):
                await freezes.freeze(db, new, name, f"by apply: {RESTORED}")


async def note_restore(db: Connection, actor: str) -> tuple[list[str], list[str]]:
    """The signers that it has frozen, and the sets that it has stopped from deriving."""
    await locks.lock_everything(db)
    await seals.break_all(db)
    await sign_ins.end(db, None)  # one that an operator has ended since would be back
    signers: list[str] = []
    sets: list[str] = []
    try:
        project = (await definitions.load(db)).project
    except NoRevision:
        pass
    else:
        signers = [name for name, signer in project.signers.items() if not signer.pool]
        sets = list(project.derived_sets.values())
        for name, reason in (await accounts.frozen_names(db)).items():
            if not (is_for_restore(reason) or is_from_before(reason)):
                await accounts.reword_freeze(db, name, reason + _FROM_BEFORE)
        for name in signers:
            await freezes.freeze(db, project, name, f"by {actor}: {RESTORED}")
    args = {"frozen": signers, "stopped": sets}
    await audit.record(db, AuditKind.CHANGE, actor=actor, action="restored", target="*", args=args)
    await notify.send(db, Topic.SENDS)
    return signers, sets
