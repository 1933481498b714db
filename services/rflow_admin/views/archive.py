"""The whole history as JSON Lines. Each page is a transaction of its own, so memory and locks stay flat."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence

from rflow_admin.views.audit import audit_listing
from rflow_admin.views.runs import run_summary
from rflow_admin.views.sends import send_views
from rflow_journal import listings, steps
from rflow_journal.base import Connection, field_names
from rflow_journal.database import Database
from rflow_journal.listings import Window
from rflow_journal.steps import StepAttempt

_PAGE = 200
_Lines = tuple[Sequence[Mapping[str, object]], int | None]


async def _runs(db: Connection, window: Window) -> _Lines:
    page = await listings.runs(db, window)
    attempts = await steps.of_every_life(db, [run.id for run in page.items])
    lines = [{"type": "run", **run_summary(run).model_dump()} for run in page.items]
    return lines + [_step_line(attempt) for attempt in attempts], page.next


def _step_line(attempt: StepAttempt) -> dict[str, object]:
    names = (name for name in field_names(StepAttempt) if name != "live_output")  # that one is not redacted
    return {"type": "step", **{name: getattr(attempt, name) for name in names}}


async def _sends(db: Connection, window: Window) -> _Lines:
    page = await listings.sends(db, window)
    return [{"type": "send", **view.model_dump()} for view in await send_views(db, page.items)], page.next


async def _audit(db: Connection, window: Window) -> _Lines:
    page = await listings.audit(db, window, kind=None)
    views = (await audit_listing(db, page)).items
    return [{"type": "audit", **view.model_dump()} for view in views], page.next


_PARTS: list[Callable[[Connection, Window], Awaitable[_Lines]]] = [_runs, _sends, _audit]


async def export(
    database: Database, workflow: str | None, dumps: Callable[[object], str]
) -> AsyncIterator[str]:
    for read in _PARTS:
        after = None
        while True:
            lines, after = await database.transact(read, Window(_PAGE, after, workflow))
            yield "".join(f"{dumps(line)}\n" for line in lines)
            if after is None:
                break
