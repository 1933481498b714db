"""What is done to a database that has been restored from a backup, before any service runs on it."""

from rflow_engine.sends import freezes
from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import NoRevision
from rflow_journal import audit, locks, notify, seals
from rflow_journal.base import Connection
from rflow_journal.notify import Topic
from rflow_journal.statuses import AuditKind

RESTORED = "the database was restored from a backup"  # it is stored, as the end of each such freeze's reason


async def note_restore(db: Connection, actor: str) -> tuple[list[str], list[str]]:
    """The signers that it has frozen, and the sets that it has stopped from deriving."""
    await locks.lock_everything(db)
    await seals.break_all(db)
    signers: list[str] = []
    sets: list[str] = []
    try:
        project = (await definitions.load(db)).project
    except NoRevision:
        pass
    else:
        signers = [name for name, signer in project.signers.items() if not signer.pool]
        sets = list(project.derived_sets.values())
        for name in signers:
            await freezes.freeze(db, project, name, f"by {actor}: {RESTORED}")
    args = {"frozen": signers, "stopped": sets}
    await audit.record(db, AuditKind.CHANGE, actor=actor, action="restored", target="*", args=args)
    await notify.send(db, Topic.SENDS)
    return signers, sets
