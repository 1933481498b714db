"""From queued to proposed: simulate, find a free nonce of the Safe, and commit that with its payments."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count, islice
from uuid import UUID

from rflow_chain import gas
from rflow_chain.safes import reading
from rflow_chain.safes.service import Listed, ServiceUnavailable
from rflow_chain.simulation import Fails, Unclear
from rflow_engine.sends import batches
from rflow_engine.sends.carriers.proposal import Proposal
from rflow_engine.sends.trials import trial_of
from rflow_executor.sending import admission, screening
from rflow_executor.sending.canonical_check import LogStatus
from rflow_executor.sending.limits import learn_decimals
from rflow_executor.sending.packing import Load, try_as_safe
from rflow_executor.sending.proposals.access import Access
from rflow_executor.sending.screening import Objections
from rflow_executor.sending.setup_checks import why_no_proposer
from rflow_executor.sending.turn import Turn
from rflow_journal import account_sends, accounts
from rflow_journal.base import Connection, now
from rflow_journal.sends import SendOfWorkflow
from rflow_runtime import faults


async def propose(
    turn: Turn,
    queued: Sequence[SendOfWorkflow],
    ahead: Sequence[SendOfWorkflow],
    log_statuses: Mapping[UUID, LogStatus],
    access: Access,
    next_nonce: int,
) -> bool:
    """Whether any of these payments took a nonce. `ahead` are those of the Safe's open proposals."""
    objections = Objections()
    ready = objections.unless_cause_fails(queued, log_statuses, turn.head.number)
    if access.key.address in await turn.database.transact(accounts.frozen):
        objections.passes(Unclear(f"its proposer {access.safe.key} is frozen"), ready)
        ready = []
    loads = await _loads(turn, ready, ahead, access, objections) if ready else []
    listed: list[Listed] = []
    if loads:
        # A nonce whose proposal the service will not take would hold up every later one.
        account = await turn.database.transact(accounts.get, turn.chain_id, turn.address)
        lowest = next_nonce if account is None or account.next_nonce is None else account.next_nonce
        try:
            why = await why_no_proposer(
                turn.node, access.service, turn.address, access.key.address, turn.head.number
            )
            listed = await access.service.listed_from(turn.address, lowest)
        except ServiceUnavailable as error:
            why = str(error)
        if why:
            objections.passes(Unclear(why), (send for load in loads for send in load.payments))
    await learn_decimals(turn, queued)
    faults.reach("send.before_nonce")
    if taken := await turn.database.transact(
        _commit, turn, queued, loads, objections, access, listed, next_nonce
    ):
        faults.reach("send.after_nonce")
    return taken


async def _loads(
    turn: Turn,
    queued: Sequence[SendOfWorkflow],
    ahead: Sequence[SendOfWorkflow],
    access: Access,
    objections: Objections,
) -> list[Load]:
    """The proposals that would make those of the payments which pass."""
    head = turn.head
    if not await reading.is_safe(turn.node, turn.address, head.number):
        objections.passes(
            Fails(f"there is no Safe of version 1.3.0 or later at {turn.address}", False), queued
        )
        return []
    cap = gas.ceiling_for(0, head.gas_limit)
    before = [replace(trial_of(send), gas_limit=cap) for send in ahead]
    passed = await try_as_safe(turn, queued, before, objections)
    limits = {send.id: limit for send, limit in passed}
    groups = batches.grouped([send for send, _ in passed])
    multi_send = None
    if any(len(group) > 1 for group in groups):
        multi_send = await reading.find_multi_send(turn.node, access.safe.multi_send, head.number)
    loads = []
    for group in groups:
        # Each limit has a transaction's own gas in it and a margin, which leaves ample room for the Safe's work.
        size = max(cap // max(limits[send.id] for send in group), 1) if multi_send else 1
        parts = [group[start : start + size] for start in range(0, len(group), size)]
        loads += [Load(part, Proposal(part[0].signer, multi_send if part[1:] else None)) for part in parts]
    return loads


async def _commit(
    db: Connection,
    turn: Turn,
    queued: Sequence[SendOfWorkflow],
    loads: Sequence[Load],
    objections: Objections,
    access: Access,
    listed: Sequence[Listed],
    next_nonce: int,
) -> bool:
    account = await screening.lock_account(db, turn, queued)
    if loads and access.key.address in await accounts.frozen(db):
        return False
    known = account.next_nonce if account else None
    forgotten = [
        each.nonce
        for each in listed
        if each.made_by_rflow_as == access.key.address or each.is_of(turn.project.name)
    ]
    if known is not None and (unknown := [nonce for nonce in forgotten if nonce >= known]):
        # The journal may be an old backup, in which case these payments have been proposed already.
        where = f"the Safe's nonce {min(unknown)} on chain {turn.chain_id}"
        reason = f"{where} has a proposal of rflow's that the journal does not know"
        await accounts.freeze_for_unknown_nonce(db, turn.chain_id, turn.address, reason)
        return False
    lowest = max(next_nonce, await account_sends.next_unused_nonce(db, turn.chain_id, turn.address))
    taken = {each.nonce for each in listed}
    free = list(islice((nonce for nonce in count(lowest) if nonce not in taken), len(loads)))
    moment = await now(db)
    passed = await screening.screen(db, turn, queued, objections, moment)
    return bool(await admission.take_nonces(db, turn, loads, passed, free, moment))
