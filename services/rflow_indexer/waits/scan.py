"""Reads a chain on behalf of its waits.

A new wait first looks back over the blocks that it missed, then joins the scan that all waits share.
A wait times out by that scan's block time, never by the clock: an outage must not start a refund.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from rflow_chain.errors import ChainError, MissingHistory
from rflow_chain.log_filters import MOST_VALUES
from rflow_chain.logs import LogReader, Page
from rflow_engine.triggers.sources import LogSource
from rflow_engine.workflows import definitions
from rflow_indexer.chain.view import ChainView
from rflow_indexer.waits import matching
from rflow_indexer.waits.matching import Shape
from rflow_journal import leases, notify, runs, waits
from rflow_journal.base import Connection
from rflow_journal.notify import Topic
from rflow_journal.waits import Wait, WaitScan
from rflow_project.models.events import EventSource

_WAITS_PER_TURN = 1000
# Waits that start this close together look back together.
_NEIGHBOURHOOD = 2000
_JOB = "the waits"
_Matches = Mapping[str, Sequence[Mapping[str, Any]]]  # by shape. A shape with none gets all its logs


@dataclass(frozen=True)
class _Waiting:
    scan: WaitScan | None
    behind: Sequence[Wait]
    joined_shapes: list[str]
    shapes: dict[str, Shape]


class WaitScanner:
    def __init__(self) -> None:
        self._reader = LogReader()

    async def advance(self, view: ChainView) -> bool:
        """Whether there is more to do at once, after new waits have looked back and the shared scan has read on."""
        slow = view.leader.slow_work
        if slow.is_busy(_JOB):
            return False
        waiting = await _waiting(view)
        if not waiting.shapes or (target := await view.confirmed()) < 0:
            return False
        if waiting.scan and waiting.joined_shapes:
            position = waiting.scan.block
        else:  # with nobody to serve, the scan has nothing to catch up on
            position = target
            await _scan(view, [], Page(target, []))
        failure = None
        if waiting.behind:
            failure = await self._look_back(view, waiting, position)
            if slow.is_busy(_JOB):
                return False
            waiting = await _waiting(view)
        shapes = [waiting.shapes[name] for name in waiting.joined_shapes]
        if shapes and position < target:
            matches = await view.database.transact(_joined_matches, view.chain_id, shapes)
            try:
                page = await self._page(view, shapes, matches, position, target)
            except MissingHistory:  # they go on asking by themselves, so that newer waits have the scan
                await view.database.transact(_leave_scan, view, position)
                raise
            await _scan(view, shapes, page)
            if slow.is_busy(_JOB):
                return False
            position = page.last_block
        timed_out = await _time_out(view) if shapes else 0
        if failure:
            raise failure
        return bool(waiting.behind) or (bool(shapes) and position < target) or timed_out == _WAITS_PER_TURN

    async def _look_back(self, view: ChainView, waiting: _Waiting, position: int) -> ChainError | None:
        """The error of any history that could not be read, after new waits have read on towards `position`.

        History that the node lacks must hold up only the waits that need it.
        """
        failure = None
        groups: dict[int, list[tuple[Wait, int]]] = {}
        timestamps: dict[int, int] = {}
        for wait in waiting.behind:
            starts = [] if wait.scanned_block is None else [wait.scanned_block]
            if wait.since_time:
                starts.append(
                    await view.node.last_block_before(int(wait.since_time.timestamp()), view.head, timestamps)
                )
            groups.setdefault((position - min(starts)) // _NEIGHBOURHOOD, []).append((wait, min(starts)))
        left = [group for _, group in sorted(groups.items())]
        while left:
            group = left.pop()
            shapes = list({wait.shape: waiting.shapes[wait.shape] for wait, _ in group}.values())
            first = min(start for _, start in group)
            matches = {
                shape.name: [wait.match for wait, _ in group if wait.shape == shape.name] for shape in shapes
            }
            try:
                page = (
                    await self._page(view, shapes, matches, first, position)
                    if first < position
                    else Page(position, [])
                )
                await _offer_to_new(view, group, shapes, page, position)
            except ChainError as error:
                failure = error
                halfway = (first + position) // 2
                if isinstance(error, MissingHistory) and (
                    later := [pair for pair in group if pair[1] > halfway]
                ):
                    left.append(later)
            if view.leader.slow_work.is_busy(_JOB):
                break
        return failure

    async def _page(
        self, view: ChainView, shapes: Sequence[Shape], matches: _Matches, block: int, target: int
    ) -> Page:
        """The next page of the logs that could satisfy waits which match on these values."""
        sources = [
            shape.source.narrowed_to(
                [{name: [value] for name, value in match.items()} for match in matches[shape.name]]
            )
            for shape in shapes
        ]
        return await view.read_logs(self._reader, sources, block + 1, target)


async def _joined_matches(db: Connection, chain_id: int, shapes: Sequence[Shape]) -> _Matches:
    found = {
        shape.name: await waits.joined_matches(db, chain_id, shape.name, MOST_VALUES + 1) for shape in shapes
    }
    return {name: matches if len(matches) <= MOST_VALUES else [] for name, matches in found.items()}


async def _leave_scan(db: Connection, view: ChainView, position: int) -> None:
    await leases.fence(db, view.lease)
    await waits.leave_scan(db, view.chain_id, position)


async def _time_of(view: ChainView, block: int) -> datetime:
    (header,) = await view.headers({max(block, 0)})
    return datetime.fromtimestamp(header.timestamp, UTC)


async def _waiting(view: ChainView) -> _Waiting:
    waiting = await view.database.read(_read, view.chain_id)
    shapes = {
        name: replace(shape, source=await view.with_children(shape.source))
        for name, shape in waiting.shapes.items()
    }
    return replace(waiting, shapes=shapes)


async def _read(db: Connection, chain_id: int) -> _Waiting:
    behind = await waits.looking_back(db, chain_id, _WAITS_PER_TURN)
    samples = await waits.one_of_each_shape(db, chain_id)
    shapes = {}
    for wait in (*behind, *samples):
        if wait.shape not in shapes:
            project = (await definitions.load(db, wait.revision)).project
            shapes[wait.shape] = Shape(
                wait.shape, LogSource.of(project, EventSource(**wait.event)), list(wait.match)
            )
    return _Waiting(
        await waits.scan_of(db, chain_id) if shapes else None,
        behind,
        [wait.shape for wait in samples],
        shapes,
    )


async def _offer(
    view: ChainView, contest: matching.Contest, move_on: Callable[[Connection], Awaitable[None]]
) -> None:
    """Ends the waits that the logs satisfy, in one commit with `move_on`. That comes later if a `where` is slow."""

    async def write(db: Connection, matches: matching.Matches) -> None:
        await matching.commit(db, view.lease, matches)
        await move_on(db)

    async def commit(matches: matching.Matches) -> None:
        await view.database.transact(write, matches)

    if matches := await view.leader.slow_work.start(_JOB, matching.match(contest), commit):
        await commit(matches)


async def _offer_to_new(
    view: ChainView, group: list[tuple[Wait, int]], shapes: list[Shape], page: Page, position: int
) -> None:
    """Offers a page to waits that are looking back, each from after its own block."""
    heard = matching.hear(view, shapes, page)
    placed = [replace(wait, scanned_block=start) for wait, start in group]
    reached = {wait.id: max(start, page.last_block) for wait, start in group}
    contest = await view.database.transact(matching.read_contest, heard, placed)
    await _offer(view, contest, lambda db: waits.note_scanned(db, reached, shared_scan=position))


async def _scan(view: ChainView, shapes: list[Shape], page: Page) -> None:
    """Offers a page to the joined waits, and moves the shared scan to its end."""
    heard = matching.hear(view, shapes, page)
    block_time = await _time_of(view, page.last_block)

    async def read(db: Connection) -> matching.Contest:
        candidates = list[Wait]()
        for shape in shapes:
            if digests := {log.digest for log in heard if log.shape == shape.name}:
                candidates += await waits.joined_matching(db, view.chain_id, shape.name, digests)
        return await matching.read_contest(db, heard, candidates)

    contest = await view.database.transact(read)
    await _offer(view, contest, lambda db: waits.move_scan(db, view.chain_id, page.last_block, block_time))


async def _time_out(view: ChainView) -> int:
    """How many waits it timed out, by the time of the last block that the shared scan has read."""

    async def find(db: Connection) -> tuple[int, Sequence[Wait]]:
        scan = await waits.scan_of(db, view.chain_id)
        if scan is None:
            return 0, ()
        return scan.block, await waits.past_deadline(db, view.chain_id, scan.block_time, _WAITS_PER_TURN)

    block, overdue = await view.database.transact(find)
    if not overdue:
        return 0
    block_hash = (await view.headers({block}))[0].hash if block > view.final_block else None

    async def commit(db: Connection) -> None:
        await leases.fence(db, view.lease)
        await runs.lock_unread(db, [wait.run_id for wait in overdue])
        still_open = await waits.still_open(db, [wait.id for wait in overdue])
        await waits.time_out(db, [wait.id for wait in still_open], block, block_hash)
        await matching.wake(db, still_open)
        await notify.send(db, Topic.SENDS)

    await view.database.transact(commit)
    return len(overdue)
