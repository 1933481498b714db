"""Stored revisions as projects. Each is parsed once per process."""

from dataclasses import dataclass

from rflow_journal import revisions
from rflow_journal.base import Connection
from rflow_project.models.project import Project
from rflow_project.models.workflows import Workflow
from rflow_values.errors import RflowError

_KEPT = 64
_by_digest: dict[str, Project] = {}


class NoRevision(RflowError):
    def __init__(self) -> None:
        super().__init__("no project has been applied yet. Run `rflow apply`.")


@dataclass(frozen=True)
class Revision:
    number: int
    project: Project


async def load(db: Connection, number: int | None = None) -> Revision:
    """The revision of this number, by default the newest."""
    identity = await revisions.identify(db, number)
    if identity is None:
        raise NoRevision
    number, digest = identity
    if digest not in _by_digest:
        document = await revisions.document(db, number)
        _by_digest.setdefault(digest, Project.model_validate(document))  # another task may have been quicker
    project = _by_digest.pop(digest)
    _by_digest[digest] = project  # at the end again, so that the least recently used goes first
    if len(_by_digest) > _KEPT:
        del _by_digest[next(iter(_by_digest))]
    return Revision(number, project)


async def workflow_at(db: Connection, number: int, name: str) -> Workflow:
    """A workflow as a revision has it."""
    return (await load(db, number)).project.workflows[name]


def fate_of_edited(began: Workflow, current: Workflow | None) -> str | None:
    """The `on_definition_change` that holds for a run, or None if its steps are still those in the file."""
    if current is not None and (current is began or current.steps == began.steps):
        return None
    return (current or began).on_definition_change
