"""The signatures of one key. Each is journaled, then signed, and given out only once it is stored."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from eth_utils.crypto import keccak

from rflow_chain.hexes import to_hex
from rflow_chain.signers.base import Signer, SignerUnavailable
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import Revision
from rflow_executor.sending import screening
from rflow_executor.sending.account_loop import AccountLoop
from rflow_executor.sending.canonical_check import LogStatus, log_statuses
from rflow_executor.sending.causes import Causes, read_causes
from rflow_executor.sending.screening import Objections
from rflow_executor.sending.turn import BaseTurn, lock_lineages, note_waiting, wake
from rflow_journal import account_sends, accounts, leases, presence, send_transitions, sends
from rflow_journal.base import Connection, now
from rflow_journal.documents import SignatureOutput
from rflow_journal.leases import Lease
from rflow_journal.sends import SendOfWorkflow
from rflow_journal.statuses import CancelReason, Carriage
from rflow_runtime import faults
from rflow_runtime.secrets import redact_text

_A_TURN = 100
_Sends = Sequence[SendOfWorkflow]


class SignatureLoop(AccountLoop):
    async def _lead(self, lease: Lease) -> bool:
        database = self._service.database
        revision, begun, queued, causes = await database.transact(self._read)
        turn = BaseTurn(database, lease, revision, self._chain_id, self._address, self._effects.nodes, {})
        signer = self._signer(revision.project)
        queued = await screening.current(turn, queued, has_key=signer is not None)
        statuses = await log_statuses(turn, [*begun, *queued], causes)
        if begun:
            await _finish(turn, signer, begun, statuses)
        if not queued:
            return False
        objections = Objections()
        objections.unless_cause_fails(queued, statuses, None)
        faults.reach("send.before_nonce")
        if has_begun := await database.transact(_begin, turn, queued, objections):
            faults.reach("send.after_nonce")
        return has_begun

    async def _read(self, db: Connection) -> tuple[Revision, _Sends, _Sends, Causes]:
        """The project, the signatures that are begun, those that are queued, and what they rest on."""
        begun = await account_sends.begun_signatures(db, self._chain_id, self._sender)
        frozen = await accounts.frozen(db)
        network = (await presence.networks(db)).get(self._chain_id)
        is_held = self._address in frozen or (network and network.halted)
        queued = (
            []
            if is_held
            else await account_sends.ready_for_nonce(db, self._chain_id, self._sender, (), _A_TURN, 0)
        )
        return await definitions.load(db), begun, queued, await read_causes(db, begun, queued)


async def _begin(db: Connection, turn: BaseTurn, queued: _Sends, objections: Objections) -> bool:
    """Whether any of them has passed every check, and is now as good as a payment that has taken its nonce."""
    await screening.lock_account(db, turn, queued)
    moment = await now(db)
    passed = await screening.screen(db, turn, queued, objections, moment)
    await send_transitions.load_onto(db, dict.fromkeys(passed), Carriage.SIGNATURE, moment)
    return bool(passed)


async def _finish(
    turn: BaseTurn, signer: Signer | None, begun: _Sends, statuses: Mapping[UUID, LogStatus]
) -> None:
    if lost := [send.id for send in begun if statuses[send.id] == LogStatus.REMOVED and not send.cancel]:
        await turn.database.transact(_cancel, turn, lost)
    is_frozen = turn.address in await turn.database.transact(accounts.frozen)
    outputs: dict[UUID, SignatureOutput] = {}
    for send in begun:
        if signer and not is_frozen and statuses[send.id] == LogStatus.CONFIRMED and not send.cancel:
            try:
                signature = await signer.sign_for_contracts(send.data)
            except SignerUnavailable as error:
                await turn.database.transact(note_waiting, turn, {send.id: redact_text(str(error))})
                break
            outputs[send.id] = SignatureOutput(signature=to_hex(signature), hash=to_hex(keccak(send.data)))
    await turn.database.transact(_store, turn, begun, outputs)
    if outputs:
        faults.reach("send.after_signing")


async def _cancel(db: Connection, turn: BaseTurn, send_ids: Sequence[UUID]) -> None:
    await leases.fence(db, turn.lease)
    await send_transitions.cancel(db, dict.fromkeys(send_ids, CancelReason.REORG))


async def _store(
    db: Connection, turn: BaseTurn, begun: _Sends, outputs: Mapping[UUID, SignatureOutput]
) -> None:
    """Stores the signatures, unless a freeze or a cancel has come meanwhile. One that is not stored is never seen."""
    await leases.fence(db, turn.lease)
    await accounts.lock(db, turn.chain_id, turn.address)
    is_frozen = turn.address in await accounts.frozen(db)
    fresh = await sends.with_workflows(db, [send.id for send in begun])
    withheld = {
        send.id: error_record(ErrorKind.REPLACED, f"{send.cancel}, and it was never signed")
        for send in fresh
        if send.cancel
    }
    given = (
        {} if is_frozen else {send_id: each for send_id, each in outputs.items() if send_id not in withheld}
    )
    if ended := [send for send in fresh if send.id in withheld or send.id in given]:
        run_ids = await lock_lineages(db, ended)
        await send_transitions.withhold_signatures(db, withheld)
        await send_transitions.give_signatures(db, given)
        await wake(db, run_ids)
