"""Sees to open proposals: posts each or its rejection, gathers signatures, and has it executed once they suffice."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from uuid_utils.compat import uuid7

from rflow_chain.records import Call
from rflow_chain.safes import reading
from rflow_chain.safes.service import ServiceUnavailable
from rflow_chain.signers.base import SignerUnavailable
from rflow_chain.simulation import why_it_reverts
from rflow_channels.alert import Alert
from rflow_engine.incidents import alerts
from rflow_engine.incidents.overview import NEEDS_MENDING
from rflow_engine.sends import proposals
from rflow_engine.sends.carriers.records import carrier_send
from rflow_engine.sends.proposals import executes_rejection, wanted_at_nonce
from rflow_executor.sending.canonical_check import LogStatus
from rflow_executor.sending.proposals.access import Access
from rflow_executor.sending.turn import AccountState, Turn, note_waiting
from rflow_journal import accounts, leases, notify, send_transitions, sends
from rflow_journal.base import Connection
from rflow_journal.notify import Topic
from rflow_journal.sends import NewSend, Send
from rflow_journal.statuses import Carriage, SendStatus
from rflow_runtime import faults
from rflow_runtime.secrets import redact_text

_MOST_POLLS_BETWEEN_LOOKS = 60  # a hosted service counts every request
_MOST_REVERTS = 3  # each costs gas
_MOST_TRIES = 20
_LONGEST_NOTE = 500
_LOST = "lost "  # before the hash of one that the service no longer has


class Tender:
    def __init__(self) -> None:
        self._looks: dict[str, tuple[datetime, datetime]] = {}  # by hash: the first look, and the next

    async def tend(
        self,
        turn: Turn,
        state: AccountState,
        live: Sequence[Send],
        statuses: Mapping[UUID, LogStatus],
        access: Mapping[str, Access],
        next_nonce: int,
    ) -> None:
        hashes = {proposal.id: wanted_at_nonce(proposal).hash for proposal in live}
        self._looks = {each: self._looks[each] for each in hashes.values() if each in self._looks}
        notes = {}
        for proposal in live:
            own = access.get(proposal.signer)
            note = _obstacle(turn, state, proposal, statuses[proposal.id], own)
            is_posted = proposal.posted == hashes[proposal.id]
            is_behind = is_posted and proposal.nonce != next_nonce
            if not note and is_behind and proposal is not live[0]:
                note = f"the Safe's earlier nonces, from {next_nonce}"
            if not note and own:
                if not self._is_due(turn, hashes[proposal.id], state.now):
                    continue
                try:
                    if is_behind:
                        note = await _what_is_ahead(turn, own, next_nonce)
                    elif is_posted:
                        note = await _execute(turn, state, proposal, own)
                    else:
                        note = await _post(turn, state, proposal, own)
                except (ServiceUnavailable, SignerUnavailable) as error:
                    note = NEEDS_MENDING + redact_text(str(error))[:_LONGEST_NOTE]
            if note != proposal.waiting_for:
                notes[proposal.id] = note
        if notes:
            await turn.database.transact(note_waiting, turn, notes)

    def _is_due(self, turn: Turn, safe_tx_hash: str, moment: datetime) -> bool:
        """Whether to ask the service about it now. The longer it has waited, the less often that is."""
        first, due_at = self._looks.get(safe_tx_hash, (moment, moment))
        if moment < due_at:
            return False
        pause = min((moment - first) / 10, _MOST_POLLS_BETWEEN_LOOKS * turn.network.poll_interval)
        self._looks[safe_tx_hash] = (first, moment + pause)
        return True


def _obstacle(
    turn: Turn, state: AccountState, proposal: Send, status: LogStatus, access: Access | None
) -> str | None:
    """Why rflow does nothing for the proposal now. A rejection needs no cause, and is posted under a freeze."""
    if access is None:
        return f"signer {proposal.signer} no longer proposes for this Safe, so it is left to the owners"
    if proposal.cancel:
        return None
    if turn.address in state.frozen or access.key.address in state.frozen:
        return f"signer {proposal.signer} or its proposer is frozen"
    return None if status == LogStatus.CONFIRMED else "a reorg has touched a log that this run rests on"


async def _what_is_ahead(turn: Turn, access: Access, next_nonce: int) -> str:
    if any(each.nonce == next_nonce for each in await access.service.listed_from(turn.address, next_nonce)):
        return f"the Safe's earlier nonces, from {next_nonce}"
    return f"{NEEDS_MENDING}nothing is proposed at the Safe's nonce {next_nonce}. An owner must use that up"


async def _post(turn: Turn, state: AccountState, proposal: Send, access: Access) -> str | None:
    """What it waits for next, after the service and the channel have been told."""
    wanted = wanted_at_nonce(proposal)
    signature = await access.key.sign_for_contracts(wanted.payload)
    if not proposal.cancel and not await turn.database.transact(_may_leave, turn, access):
        return None
    faults.reach("send.after_signing")
    await access.service.post(wanted, access.key.address, signature, turn.project.name)
    faults.reach("send.after_broadcast")
    channels = turn.project.incident_channels if access.safe.notify is None else access.safe.notify
    message = proposals.notice_for(proposal, state.carried[proposal.id])
    alert = Alert("proposal", proposal.signer, "firing", "warning", message, wanted.hash)
    is_news = proposal.posted != _LOST + wanted.hash
    await turn.database.transact(
        _note_posted, turn, proposal, wanted.hash, channels, alert if is_news else None
    )
    return "its owners' signatures"


async def _execute(turn: Turn, state: AccountState, proposal: Send, access: Access) -> str | None:
    """What it waits for, after queueing an execution with the proposer's key if one would pass."""
    what = "its rejection" if proposal.cancel else "it"
    made = (await turn.database.transact(sends.of_lineages, [proposal.id]))[proposal.id]
    tries = [send for send in made[1:] if executes_rejection(send) == (proposal.cancel is not None)]
    if access.key.address in state.frozen:
        return f"{NEEDS_MENDING}{access.safe.key} is frozen, so an owner must execute {what}"
    if underway := next(
        (send for send in tries if send.status in (SendStatus.QUEUED, SendStatus.PENDING)), None
    ):
        return f"{underway.signer} is executing {what}" + (
            f": {underway.waiting_for}" if underway.waiting_for else ""
        )
    reverted = sum(send.status == SendStatus.REVERTED for send in tries)
    if reverted >= _MOST_REVERTS or len(tries) >= _MOST_TRIES:
        return f"{NEEDS_MENDING}{len(tries)} tries to execute {what} have failed. An owner must"
    wanted = wanted_at_nonce(proposal)
    progress = await access.service.progress_of(wanted)
    if progress is None:
        await turn.database.transact(_note_posted, turn, proposal, _LOST + wanted.hash, (), None)
        return f"the service has lost {what}, so that is posted again"
    owners = await reading.owners_of(turn.node, turn.address, turn.head.number)
    signed = [owner for owner in progress.signatures if owner in owners.addresses]
    if len(signed) < owners.threshold:
        return f"its owners' signatures: {what} has {len(signed)} of {owners.threshold}"
    # Those that were checked here come first, since only the Safe can check the others.
    signed.sort(key=lambda owner: progress.signatures[owner][64] < 27)
    data = wanted.execution({owner: progress.signatures[owner] for owner in signed[: owners.threshold]})
    call = Call(access.key.address, turn.address, 0, data)
    if why := await why_it_reverts(turn.node, call, turn.head.number, turn.project.custom_errors):
        return redact_text(
            f"{NEEDS_MENDING}{what} is signed, but would revert if it were executed now: {why}"
        )
    payer = None if proposal.cancel else turn.address
    execution = carrier_send(uuid7(), proposal.id, proposal, call, Carriage.EXECUTION, access.safe.key, payer)
    await turn.database.transact(_queue, turn, replace(execution, revision=turn.revision.number))
    return f"{access.safe.key} is executing {what}"


async def _may_leave(db: Connection, turn: Turn, access: Access) -> bool:
    """Whether a signature may be posted. A freeze is either seen here, or comes after it."""
    await leases.fence(db, turn.lease)
    await accounts.lock(db, turn.chain_id, turn.address)
    frozen = await accounts.frozen(db)
    return turn.address not in frozen and access.key.address not in frozen


async def _note_posted(
    db: Connection, turn: Turn, proposal: Send, posted: str, channels: Sequence[str], alert: Alert | None
) -> None:
    await leases.fence(db, turn.lease)
    await send_transitions.note_posted(db, proposal.id, posted)
    if alert:
        await alerts.queue_notices(db, channels, alert)


async def _queue(db: Connection, turn: Turn, execution: NewSend) -> None:
    await leases.fence(db, turn.lease)
    await sends.queue(db, [execution])
    await notify.send(db, Topic.SENDS)
