"""Gives logs to the waits that they satisfy: oldest log first, and to the oldest run first."""

import heapq
from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import Any
from uuid import UUID

from rflow_chain.abi.params import Undecodable
from rflow_chain.log_identity import payload_digest
from rflow_chain.logs import Page
from rflow_engine.lineages.history import Origin
from rflow_engine.reorgs import timed_out_waits
from rflow_engine.runs.scope import outputs_of, project_scope, run_scope
from rflow_engine.sets import members
from rflow_engine.triggers.sources import LogSource
from rflow_engine.waits.keys import match_digest
from rflow_engine.workflows import definitions
from rflow_indexer.chain.recent_blocks import Outdated
from rflow_indexer.chain.view import ChainView
from rflow_journal import (
    accounts,
    leases,
    locks,
    notify,
    run_transitions,
    runs,
    source_logs,
    steps,
    waits,
    workflows,
)
from rflow_journal.base import Connection, now
from rflow_journal.leases import Lease
from rflow_journal.notify import Topic
from rflow_journal.runs import MATRIX_MARK, Run
from rflow_journal.source_logs import NewSourceLog, WatchedLog
from rflow_journal.statuses import WaitStatus
from rflow_journal.waits import LogClaim, Wait, WaitResult
from rflow_project.expressions import set_questions, templates
from rflow_project.models.events import log_names
from rflow_project.triggers import TRIGGERS
from rflow_values.errors import BadValue
from rflow_values.time_share import TimeShare


@dataclass(frozen=True)
class Shape:
    """The waits that decode one event the same way, and match on the same arguments."""

    name: str
    source: LogSource
    fields: list[str]


@dataclass(frozen=True)
class AwaitedLog:
    identity: str
    shape: str
    digest: str
    log: dict[str, Any]
    claim: str  # a log that a reorg has changed is free again
    source_log: WatchedLog | None


def hear(view: ChainView, shapes: Sequence[Shape], page: Page) -> list[AwaitedLog]:
    """The page's logs, decoded once for each shape that listens to them."""
    heard = []
    for identity, log in page.logs:
        for shape in shapes:
            if shape.source.hears(log):
                with suppress(Undecodable):
                    arguments = shape.source.event.decode(log.topics, log.data)
                    heard.append(
                        AwaitedLog(
                            identity,
                            shape.name,
                            match_digest(shape.source.event.comparable(arguments), shape.fields),
                            shape.source.describe(log, arguments),
                            f"{identity}:{payload_digest(log)}",
                            view.source_log(identity, log),
                        )
                    )
    return heard


@dataclass(frozen=True)
class Contest:
    """Logs, the open waits that may take them, and what the journal held of both."""

    heard: Sequence[AwaitedLog]
    waits: Sequence[Wait]
    owners: dict[UUID, Run]
    claimed: dict[LogClaim, UUID]
    step_ids: dict[Origin, Collection[str]]
    scopes: dict[UUID, dict[str, Any]]  # of the waits that have a `where`


@dataclass
class Matches:
    ended: list[Wait] = field(default_factory=list)
    owners: dict[UUID, str] = field(default_factory=dict)  # the workflow of each of their runs
    results: dict[UUID, WaitResult] = field(default_factory=dict)
    claims: dict[LogClaim, UUID] = field(default_factory=dict)
    source_logs: list[NewSourceLog] = field(default_factory=list)


async def read_contest(db: Connection, heard: Sequence[AwaitedLog], found: Sequence[Wait]) -> Contest:
    """It locks nothing: `commit` checks what may have changed."""
    wanted = {(log.shape, log.digest) for log in heard}
    found = [wait for wait in found if (wait.shape, wait.match_digest) in wanted]
    if not found:
        return Contest([], [], {}, {}, {}, {})
    owners = await runs.get_many(db, [wait.run_id for wait in found])
    origins = {(run.revision, run.defined_as) for run in owners.values()}
    return Contest(
        heard,
        found,
        owners,
        await waits.claims_on(db, [log.claim for log in heard]),
        {origin: (await definitions.workflow_at(db, *origin)).steps_by_id.keys() for origin in origins},
        await _scopes(db, [wait for wait in found if wait.condition is not True], owners, heard),
    )


class _Queue:
    """The open waits of one step that match on the same values, oldest first."""

    def __init__(self, workflow: str, step_key: str, is_shared: bool) -> None:
        self.waits: OrderedDict[UUID, tuple[int, Wait]] = OrderedDict()  # each with its place among all waits
        self._step = (workflow, step_key)
        self._is_shared = is_shared
        self._by_lineage: dict[UUID, list[UUID]] = {}

    def add(self, place: int, wait: Wait) -> None:
        self.waits[wait.id] = (place, wait)
        self._by_lineage.setdefault(wait.lineage_id, []).append(wait.id)

    def takers(self, log: AwaitedLog, claimed: Mapping[LogClaim, UUID]) -> Iterator[tuple[int, Wait]]:
        """Its waits in turn. Once a lineage holds the log, only that one's are left."""
        claim = LogClaim(log.claim, *self._step)
        for place, wait in self.waits.values():
            if not self._is_shared and claim in claimed:
                own = [
                    self.waits[each]
                    for each in self._by_lineage.get(claimed[claim], ())
                    if each in self.waits
                ]
                yield from (pair for pair in own if pair[0] >= place)
                return
            yield place, wait


async def match(contest: Contest) -> Matches:
    """The waits that the logs end. It gives way to the rest of the process."""
    owners = contest.owners
    queues: dict[tuple[str, str], dict[tuple[str, str, bool], _Queue]] = {}
    queue_of = {}
    by_age = sorted(
        contest.waits, key=lambda wait: (owners[wait.run_id].triggered_at, owners[wait.run_id].seq)
    )
    for place, wait in enumerate(by_age):
        step = (owners[wait.run_id].workflow_name, wait.step_key, wait.shared)
        queue_of[wait.id] = queues.setdefault((wait.shape, wait.match_digest), {}).setdefault(
            step, _Queue(*step)
        )
        queue_of[wait.id].add(place, wait)
    claimed = dict(contest.claimed)
    holders: dict[str, dict[LogClaim, UUID]] = {}
    for claim, lineage_id in claimed.items():
        holders.setdefault(claim.log_identity, {})[claim] = lineage_id

    matches = Matches()
    share = TimeShare()
    for log in contest.heard:
        before = len(matches.ended)
        takers = [queue.takers(log, claimed) for queue in queues.get((log.shape, log.digest), {}).values()]
        async for _, wait in share.each(heapq.merge(*takers, key=itemgetter(0))):
            run = owners[wait.run_id]
            claim = LogClaim(log.claim, run.workflow_name, wait.step_key)
            step_ids = contest.step_ids[run.revision, run.defined_as]
            is_free = wait.shared or _is_free(claim, wait, holders.get(log.claim, {}), step_ids)
            if not (is_free and _is_in_view(wait, run, log) and (result := _result(contest, wait, log))):
                continue
            matches.ended.append(wait)
            matches.owners[run.id] = run.workflow_name
            matches.results[wait.id] = result
            if result.status == WaitStatus.FAILED:
                continue
            if log.source_log:
                matches.source_logs.append(
                    source_logs.held_by(log.source_log, wait.lineage_id, wait.step_key)
                )
            if not wait.shared and claim not in claimed:
                claimed[claim] = wait.lineage_id
                matches.claims[claim] = wait.lineage_id
                holders.setdefault(log.claim, {})[claim] = wait.lineage_id
        for wait in matches.ended[before:]:
            del queue_of[wait.id].waits[wait.id]
    return matches


def _result(contest: Contest, wait: Wait, log: AwaitedLog) -> WaitResult | None:
    """How the log ends the wait, or None if its `where` does not hold."""
    try:
        if wait.id in contest.scopes and not templates.holds(
            wait.condition, contest.scopes[wait.id] | log_names(log.log)
        ):
            return None
    except BadValue as error:
        return WaitResult(WaitStatus.FAILED, {"error": f"where: {error}"})
    return WaitResult(WaitStatus.MATCHED, log.log)


async def commit(db: Connection, lease: Lease, matches: Matches) -> None:
    """Ends the waits. Raises Outdated if one has been withdrawn or renamed, since its log is then another's."""
    if not matches.ended:
        await leases.fence(db, lease)
        return
    await workflows.lock(db, set(matches.owners.values()))
    await leases.fence(db, lease)
    await locks.bound_waits(db)  # a bulk change may hold them, and a pause would wait behind this
    await runs.lock_unread(db, matches.owners)
    ended = await waits.still_open(db, matches.results)
    if len(ended) < len(matches.results) or set(await runs.workflow_names(db, matches.owners)) != set(
        matches.owners.values()
    ):
        raise Outdated
    await waits.claim_logs(db, matches.claims)
    await source_logs.add(db, matches.source_logs)
    await waits.conclude(db, matches.results)
    await wake(db, ended)
    if late := [wait for wait in ended if wait.timed_out_block is not None]:
        await timed_out_waits.note_late_logs(db, late)


def _is_free(
    claim: LogClaim, wait: Wait, holders: Mapping[LogClaim, UUID], step_ids: Collection[str]
) -> bool:
    """Whether no other lineage has the log for this step.

    A step that the wait's workflow lacks may be this one under another id, so its claim counts too.
    """
    return all(
        lineage_id == wait.lineage_id
        for other, lineage_id in holders.items()
        if other.workflow_name == claim.workflow_name
        and (other.step_key == claim.step_key or other.step_key not in step_ids)
    )


def _is_in_view(wait: Wait, run: Run, heard: AwaitedLog) -> bool:
    """Whether the log is since the run's trigger, and is not the trigger itself."""
    log = heard.log
    trigger = run.trigger
    if wait.scanned_block is not None and log["block_number"] <= wait.scanned_block:
        return False
    if run.trigger_key.partition(MATRIX_MARK)[0] == heard.identity:
        return False
    if not TRIGGERS[run.trigger_kind].facts.is_a_log or trigger["block_hash"] != log["block_hash"]:
        return True
    return bool(log["tx_index"] >= trigger["tx_index"]) and (log["tx_index"], log["log_index"]) != (
        trigger["tx_index"],
        trigger["log_index"],
    )


async def _scopes(
    db: Connection, filtered: Sequence[Wait], owners: dict[UUID, Run], heard: Sequence[AwaitedLog]
) -> dict[UUID, dict[str, Any]]:
    """What the `where` of each of these waits can see, besides the log."""
    if not filtered:
        return {}
    attempts = await steps.of_runs(db, {wait.run_id for wait in filtered})
    addresses = await accounts.signer_addresses(db)
    moment = await now(db)
    projects = {
        number: (await definitions.load(db, number)).project
        for number in {wait.revision for wait in filtered}
    }
    scopes = {
        wait.id: project_scope(projects[wait.revision], addresses, moment)
        | run_scope(owners[wait.run_id], outputs_of(attempts[wait.run_id]))
        for wait in filtered
    }
    for wait in filtered:
        scope = scopes[wait.id]
        own = (log for log in heard if (log.shape, log.digest) == (wait.shape, wait.match_digest))
        tests = set_questions.tests_in(wait.condition)
        scope |= await members.with_answers(
            partial(members.find, db),
            projects[wait.revision],
            tests,
            (scope | log_names(log.log) for log in own),
        )
    return scopes


async def wake(db: Connection, ended: Sequence[Wait]) -> None:
    """Wakes the runs of waits that have ended."""
    if ended:
        await run_transitions.wake(db, [wait.run_id for wait in ended])
        await notify.send(db, Topic.RUNS)
