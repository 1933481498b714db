"""The keys under which steps reach outside. They are sent to others, so their form must never change.

They follow from the deployment, the workflow and the trigger. So a run that is claimed again after a restore has the
same ones, though its id is another.
"""

from uuid import UUID

from uuid_utils.compat import uuid5

from rflow_journal import workflows
from rflow_journal.base import Connection
from rflow_journal.runs import NewRun
from rflow_values.times import time_text

_OURS = UUID("6b1f0c52-7a0e-4d0b-9d57-72666c6f7721")


async def key_space(db: Connection, workflow: str) -> UUID | None:
    """That of a workflow's new lineages. There is none during an upgrade, since an older executor would not use it."""
    origin = await workflows.origin(db, workflow)
    return uuid5(_OURS, f"{time_text(origin[0])}/{origin[1]}") if origin else None


def space_of_lineage(run: NewRun) -> UUID:
    """A replay has it stored, since its own trigger key is another."""
    if run.key_space is None:
        return run.lineage_id
    return run.key_space if run.parent_run_id else uuid5(run.key_space, run.trigger_key)


def key_of(run: NewRun, step_key: str) -> UUID:
    """It is the same for every attempt, retry and replay."""
    return uuid5(space_of_lineage(run), step_key)
