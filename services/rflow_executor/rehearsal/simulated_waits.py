"""How a rehearsed `wait_for` ends: by its mock, by a log that really came, or else by timing out."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from rflow_chain.abi.params import Undecodable
from rflow_engine.rehearsals.rehearsing import Mock
from rflow_engine.sets import members
from rflow_engine.sets.members import Finder
from rflow_engine.triggers.sources import LogSource
from rflow_engine.waits.keys import match_digest
from rflow_executor.effects.recording import RecordingEffects
from rflow_executor.rehearsal.past_logs import PastLogs
from rflow_journal.statuses import WaitStatus
from rflow_journal.waits import NewWait, WaitResult
from rflow_project.expressions import set_questions, templates
from rflow_project.models.events import EventSource, log_names, made_up_log
from rflow_project.models.project import Project
from rflow_values.errors import BadValue


async def conclude_wait(
    wait: NewWait,
    project: Project,
    recording: RecordingEffects,
    past_logs_by_network: dict[str, PastLogs],
    scope: dict[str, Any],
    finder: Finder,
) -> WaitResult:
    """How the wait ends."""
    source = LogSource.of(project, EventSource(**wait.event))
    if mock := recording.mock(wait.step_key):
        return mocked_wait(wait, project, mock, (await recording.sandboxes[source.network].head()).number)

    async def passes(log: dict[str, Any]) -> bool:
        names = {**scope, **log_names(log)}
        names |= await members.with_answers(finder, project, set_questions.tests_in(wait.condition), [names])
        return templates.holds(wait.condition, names)

    try:
        heard = await _real_log(wait, source, past_logs_by_network[source.network], scope["trigger"], passes)
    except BadValue as error:
        return WaitResult(WaitStatus.FAILED, {"error": str(error)})
    if heard is None:
        recording.notes[f"step {wait.step_key} has no mock and found no log, so it timed out"] = None
    return WaitResult(WaitStatus.MATCHED if heard else WaitStatus.TIMED_OUT, heard)


def mocked_wait(wait: NewWait, project: Project, mock: Mock, block: int) -> WaitResult:
    if mock.timed_out:
        return WaitResult(WaitStatus.TIMED_OUT, None)
    try:
        heard = made_up_log(project, EventSource(**wait.event), {"args": wait.match | mock.args}, block)
    except BadValue as error:
        return WaitResult(WaitStatus.FAILED, {"error": str(error)})
    return WaitResult(WaitStatus.MATCHED, heard)


async def _real_log(
    wait: NewWait,
    source: LogSource,
    past_logs: PastLogs,
    trigger: dict[str, Any],
    passes: Callable[[dict[str, Any]], Awaitable[bool]],
) -> dict[str, Any] | None:
    """The first log on the chain that would have ended the wait in time, if there is one."""
    node = past_logs.node
    times = dict[int, int]()
    source = await past_logs.with_children(source)
    head = await node.head()
    first = (
        await node.last_block_before(int(wait.since_time.timestamp()), head, times)
        if wait.since_time
        else wait.scanned_block or 0
    )
    last = (
        await node.last_block_before(int(wait.deadline.timestamp()) + 1, head, times)
        if wait.deadline
        else past_logs.head
    )
    async for page in past_logs.pages([source], first + 1, min(last, past_logs.head)):
        for _, log in page.logs:
            with suppress(Undecodable):
                if source.hears(log) and (log.tx_hash, log.log_index) != (
                    trigger.get("tx_hash"),
                    trigger.get("log_index"),
                ):
                    heard = source.describe(log, source.event.decode(log.topics, log.data))
                    if match_digest(
                        source.event.comparable(heard["args"]), wait.match
                    ) == wait.match_digest and await passes(heard):
                        return heard
    return None
