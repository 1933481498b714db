"""What a recovery would do, from what its scan has found."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from uuid import UUID

from rflow_engine.recovery import holds, matching
from rflow_engine.recovery.holds import Holds, OpenCalls
from rflow_engine.recovery.matching import Clocks, Match
from rflow_journal import found, nonces
from rflow_journal.base import Connection
from rflow_journal.found import FoundCall
from rflow_journal.job_documents import RecoveryScan
from rflow_journal.sends import SendOfWorkflow
from rflow_project.models.project import Project
from rflow_values.errors import BadValue, shown

_ALL = "all"  # in place of a hash, whatever has no run. In place of a run, whatever is held


@dataclass(frozen=True)
class Words:
    """What an operator says. A payment is named by its run, or as RUN:STEP. A paid one may end in =TX_HASH."""

    paid: Sequence[str] = ()
    unpaid: Sequence[str] = ()
    forget: Sequence[str] = ()  # the hashes of transactions that no run is to be held for


@dataclass(frozen=True)
class RecoveryPlan:
    matches: list[Match]
    without_run: list[FoundCall]
    forgotten: list[FoundCall]
    released: list[SendOfWorkflow]
    held: list[tuple[SendOfWorkflow, str]]
    to_send: list[SendOfWorkflow]


async def plan(db: Connection, project: Project, scan: RecoveryScan, words: Words) -> RecoveryPlan:
    """Raises BadValue for a word that fits nothing."""
    addresses = {account["address"] for account in scan["accounts"]}
    every_call = await found.open_calls(db)
    calls = [call for call in every_call if call.sender in addresses]
    waiting = await nonces.waiting_for_one(db, addresses)
    forgotten = _named_calls(calls, words.forget)
    gone = {call.seq for call in forgotten}
    kept = [call for call in every_call if call.seq not in gone]
    standing = await holds.load(db, project, kept, waiting)
    times = {UUID(run): datetime.fromtimestamp(time, UTC) for run, time in scan["trigger_times"].items()}
    clocks = Clocks(standing.restored_at, times, standing.runs)
    released = [send for word in words.unpaid if not _is_all(word) for send in _named_sends(waiting, word)]

    barred = await at_taken_nonces(db, calls) | {
        call.transaction_id for call in kept if call.sender not in addresses
    }
    while True:
        standing = replace(standing, calls=OpenCalls(kept))
        matches = [_as_said(word, waiting, standing, barred) for word in words.paid]
        decided = {send.id for send in released} | {send.id for send, _ in matches}
        if len(decided) < len(released) + len(matches):
            raise BadValue("a payment is named twice")
        others = [send for send in waiting if send.id not in decided]
        matches += matching.match(others, standing, clocks.came_after_trigger, barred)
        if not (partly := matching.partly_matched_proposals(matches, calls)):
            break
        barred |= partly

    gone |= {call.seq for _, call in matches}
    unmatched = [call for call in calls if call.seq not in gone]
    if any(map(_is_all, words.forget)):
        if run_id := matches[0][0].run_id if matches else await found.unfinished_adopter(db):
            raise BadValue(
                f"forget: run {run_id} may yet come for some of these calls. Recover first, and let it end"
            )
        for call in unmatched:
            standing.calls.take(call)
        forgotten += unmatched
        unmatched = []
    decided |= {send.id for send, _ in matches}
    reasons = [(send, standing.why_held(send)) for send in waiting if send.id not in decided]
    held = [(send, why) for send, why in reasons if why]
    if any(map(_is_all, words.unpaid)):
        released += [send for send, _ in held]
        held = []
    to_send = [*released, *(send for send, why in reasons if not why)]
    return RecoveryPlan(matches, unmatched, forgotten, released, held, to_send)


def _is_all(word: str) -> bool:
    return word.strip().lower() == _ALL


async def at_taken_nonces(db: Connection, calls: Sequence[FoundCall]) -> set[UUID]:
    """The transactions whose nonces have another send in the journal, or a carrier that a reorg has moved."""
    by_account: dict[tuple[int, str], dict[int, FoundCall]] = {}
    for call in calls:
        by_account.setdefault((call.chain_id, call.sender), {})[call.nonce] = call
    return {
        own[nonce].transaction_id
        for account, own in by_account.items()
        for nonce, send in (await nonces.taken(db, *account, own)).items()
        if send.id != own[nonce].transaction_id or send.block_number != own[nonce].block_number
    }


def _named_calls(calls: Sequence[FoundCall], hashes: Collection[str]) -> list[FoundCall]:
    wanted = {each.strip().lower() for each in hashes if not _is_all(each)}
    if unknown := wanted - {call.tx_hash for call in calls}:
        raise BadValue(f"forget: {shown(min(unknown))} is not a transaction that has a call with no run")
    return [call for call in calls if call.tx_hash in wanted]


def _named_sends(waiting: Sequence[SendOfWorkflow], word: str) -> list[SendOfWorkflow]:
    run, _, step_key = word.strip().partition(":")
    named = [send for send in waiting if str(send.run_id) == run.lower() and step_key in ("", send.step_key)]
    if not named:
        raise BadValue(f"{shown(word)} names no payment that waits for this signer")
    if len(named) > 1:
        raise BadValue(
            f"run {run} has {len(named)} payments that wait. Name one, as in {run}:{named[0].step_key}"
        )
    return named


def _as_said(
    word: str, waiting: Sequence[SendOfWorkflow], standing: Holds, barred: Collection[UUID]
) -> Match:
    """The match that an operator asks for, however old its call is. One that is not equal must be the only one."""
    name, _, tx_hash = word.rpartition("=") if "=0x" in word else (word, "", "")
    (send,) = _named_sends(waiting, name)
    suspects = [call for call in standing.suspects(send) if tx_hash.strip().lower() in ("", call.tx_hash)]
    alike = {call.seq for call in standing.calls.like(send) if call.payer in holds.payers_of(send)}
    free = [call for call in suspects if call.seq in alike and call.transaction_id not in barred]
    if not free:
        why = (
            "its call cannot be adopted. If it was paid, close the run"
            if suspects
            else "no such call holds it"
        )
        raise BadValue(f"paid: {shown(word)}: {why}")
    if free[0] not in standing.calls.equal_to(send) and len({call.digest for call in free}) > 1:
        raise BadValue(
            f"paid: {len(free)} calls are like that of {name}. Name its transaction, as in {name}=0x..."
        )
    standing.calls.take(free[0])
    return send, free[0]
