"""Puts payments into the transactions that will carry them, and simulates those."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rflow_chain import disperse
from rflow_chain.errors import NodeError
from rflow_chain.records import Call
from rflow_chain.safes.reading import find_multi_send, target_of
from rflow_chain.simulation import Fails, Passes, Trial, Unclear, Verdict, simulate
from rflow_chain.tokens import ALLOWANCE
from rflow_engine.sends import batches
from rflow_engine.sends.carriers.base import Carrier
from rflow_engine.sends.carriers.disperse import Disperse
from rflow_engine.sends.carriers.module import ROLES_ERRORS, Module
from rflow_engine.sends.proof import call_of
from rflow_engine.sends.trials import trial_of
from rflow_executor.sending.screening import Objections
from rflow_executor.sending.turn import Turn
from rflow_journal.sends import SendOfWorkflow, payer_of
from rflow_journal.statuses import Carriage

_NOT_ENABLED = "GS104"  # a Safe's code for it


@dataclass(frozen=True)
class Load:
    """The payments of one transaction."""

    payments: Sequence[SendOfWorkflow]
    carrier: Carrier | None = None  # None for a payment that is its own transaction
    gas_limit: int = 0
    is_sifted: bool = False  # each of its payments passes in a batch by itself

    @property
    def is_batch(self) -> bool:
        return bool(self.carrier and self.carrier.via)

    @property
    def call(self) -> Call:
        return self.carrier.wrap(self.payments) if self.carrier else call_of(self.payments[0])

    @property
    def trial(self) -> Trial:
        return self.carrier.trial(self.payments) if self.carrier else trial_of(self.payments[0])


async def pack(
    turn: Turn, queued: Sequence[SendOfWorkflow], unmined: Sequence[SendOfWorkflow], objections: Objections
) -> list[Load]:
    """The transactions that would make these payments, each with its gas. Those that would fail are objected to."""
    by_safes = [send for send in queued if send.carriage == Carriage.MODULE]
    by_safes = await _unless_misrouted(turn, by_safes, objections)
    passed = {
        send.id
        for send, _ in await try_as_safe(turn, by_safes, _in_flight(unmined) if by_safes else [], objections)
    }
    going = [send for send in queued if send.id in passed or send.carriage != Carriage.MODULE]
    finder = _CarrierFinder(turn)
    loads = []
    for group in batches.grouped(going):
        carrier = await finder.for_batch(group[0]) if len(group) > 1 else None
        loads += [Load(group, carrier)] if carrier else [_alone(turn, send) for send in group]

    errors = [*turn.project.custom_errors, *ROLES_ERRORS]
    while True:
        loads.sort(key=lambda load: load.payments[0].seq)
        trials = [load.trial for load in loads]
        ahead = _in_flight(unmined) if any(each.is_intricate for each in trials) else []
        verdicts = await simulate(turn.node, trials, turn.head, errors, ahead)
        tried = list(zip(loads, verdicts, strict=True))
        if not any(_must_shrink(*pair) for pair in tried):
            break
        loads = []
        for load, verdict in tried:
            loads += await _shrunk(turn, load) if _must_shrink(load, verdict) else [load]
    return [
        replace(load, gas_limit=verdict.gas_limit)
        for load, verdict in tried
        if objections.passes(_explained(verdict), load.payments) and isinstance(verdict, Passes)
    ]


async def _unless_misrouted(
    turn: Turn, queued: Sequence[SendOfWorkflow], objections: Objections
) -> list[SendOfWorkflow]:
    """Without the payments whose Roles modifier would have another Safe pay, which only simulated logs would show."""
    wrong = set()
    for name in {send.signer for send in queued}:
        safe = turn.project.safes[name]
        if safe.roles and await target_of(turn.node, safe.roles.address, turn.head.number) != safe.address:
            why = f"the Roles modifier {safe.roles.address} does not lead to the Safe {safe.address}"
            objections.passes(Fails(why, is_revert=False), (send for send in queued if send.signer == name))
            wrong.add(name)
    return [send for send in queued if send.signer not in wrong]


async def try_as_safe(
    turn: Turn, queued: Sequence[SendOfWorkflow], ahead: Sequence[Trial], objections: Objections
) -> list[tuple[SendOfWorkflow, int]]:
    """The payments whose calls pass when their Safe makes them, each with its gas. A Safe hides why a call failed."""
    tried = await _with_coin(turn, queued, ahead, objections)
    trials = [trial_of(send) for send in tried]
    verdicts = (
        await simulate(turn.node, trials, turn.head, turn.project.custom_errors, ahead) if tried else []
    )
    return [
        (send, verdict.gas_limit)
        for send, verdict in zip(tried, verdicts, strict=True)
        if objections.passes(verdict, [send]) and isinstance(verdict, Passes)
    ]


async def _with_coin(
    turn: Turn, queued: Sequence[SendOfWorkflow], ahead: Sequence[Trial], objections: Objections
) -> list[SendOfWorkflow]:
    """The payments whose Safes have the coin for them. Nodes differ in whether a simulation looks at that."""
    paying_coin = {payer_of(send) for send in queued if send.value}
    held = {safe: await turn.node.balance(safe, turn.head.number) for safe in paying_coin}
    left = {
        safe: held[safe] - sum(each.call.value for each in ahead if each.call.sender == safe) for safe in held
    }
    covered = []
    for send in queued:
        safe = payer_of(send)
        why = f"the Safe {safe} holds too little native coin"
        if send.value > held.get(safe, 0):
            objections.passes(Fails(why, is_revert=False), [send])
        elif send.value and send.value > left[safe]:
            objections.passes(Unclear(f"behind its earlier payments {why}"), [send])
        else:
            left[safe] = left.get(safe, 0) - send.value
            covered.append(send)
    return covered


def _in_flight(unmined: Sequence[SendOfWorkflow]) -> list[Trial]:
    return [trial_of(send) for send in unmined if not send.cancel]


def _alone(turn: Turn, send: SendOfWorkflow) -> Load:
    safe = turn.project.safes[send.signer] if send.carriage == Carriage.MODULE else None
    return Load([send], Module(safe.key, None, safe.roles) if safe else None)


def _must_shrink(load: Load, verdict: Verdict) -> bool:
    return load.is_batch and (
        isinstance(verdict, Fails) or (isinstance(verdict, Unclear) and verdict.is_short)
    )


async def _shrunk(turn: Turn, load: Load) -> list[Load]:
    """What to try in place of a batch that fails.

    A payment that fails in a batch of one goes alone, and so either fails by itself or is made. If there is none such,
    the batch is too much for the gas cap, the balance or the allowance, and is halved.
    """
    assert load.carrier is not None
    parts = [load.payments[: len(load.payments) // 2], load.payments[len(load.payments) // 2 :]]
    if not load.is_sifted:
        trials = [load.carrier.trial([send]) for send in load.payments]
        verdicts = await simulate(turn.node, trials, turn.head, [])
        if unfit := [
            send for send, each in zip(load.payments, verdicts, strict=True) if isinstance(each, Fails)
        ]:
            parts = [[send for send in load.payments if send not in unfit], *([send] for send in unfit)]
    return [
        Load(part, load.carrier, is_sifted=True) if len(part) > 1 else _alone(turn, part[0])
        for part in parts
        if part
    ]


def _explained(verdict: Verdict) -> Verdict:
    if isinstance(verdict, Fails) and _NOT_ENABLED in verdict.reason:
        return replace(
            verdict, reason=f"{verdict.reason}, which says that the Safe has not enabled this module"
        )
    return verdict


class _CarrierFinder:
    """Asks the chain once a turn whether a batch's contract is fit for it."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._found: dict[object, Carrier | None] = {}

    async def for_batch(self, send: SendOfWorkflow) -> Carrier | None:
        assert send.batch is not None
        key = (send.signer, send.batch["via"], send.data and send.to)
        if key not in self._found:
            self._found[key] = await self._find(send, send.batch["via"])
        return self._found[key]

    async def _find(self, send: SendOfWorkflow, via: str | None) -> Carrier | None:
        turn = self._turn
        if safe := turn.project.safes.get(send.signer):
            multi_send = await find_multi_send(turn.node, safe.multi_send, turn.head.number)
            return Module(safe.key, multi_send, safe.roles) if multi_send else None
        if via is None or disperse.why_unfit(
            await turn.node.code(via, turn.head.number), for_coin=not send.data
        ):
            return None
        if send.data and await self._lacks_allowance(send, via):
            return None
        return Disperse(send.pool["members"][send.sender] if send.pool else send.signer, via)

    async def _lacks_allowance(self, send: SendOfWorkflow, via: str) -> bool:
        """A node that simulates no logs would let a batch pass through a contract that does nothing."""
        asking = ALLOWANCE.encode_call([send.sender, via])
        try:
            return await self._turn.node.call(send.to, asking, self._turn.head.number) == bytes(32)
        except NodeError:  # it has no such function, so only the simulation can tell
            return False
