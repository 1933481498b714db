"""Trying calls before any nonce is spent on them: whether each would do its job, and with how much gas."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rflow_chain import gas
from rflow_chain.abi.members import Function
from rflow_chain.abi.reverts import revert_reason
from rflow_chain.errors import Meaning, NodeError
from rflow_chain.hexes import to_bytes
from rflow_chain.next_block import CallResult, run_next
from rflow_chain.node import Node
from rflow_chain.records import Call, Header
from rflow_chain.rpc.endpoint import Request

TOO_POOR = "the signer's balance is too low"
_CANNOT_RUN = (Meaning.REVERTED, Meaning.NEEDS_MORE_GAS)
_MOST_AHEAD = 256  # of our own unmined calls, the newest are run first
_MOST_RAISES = 10
_WORTH_A_BATCH = 16
_GAS_FOR_A_TOKEN = 1_000_000


@dataclass(frozen=True, slots=True)
class Passes:
    gas_limit: int


@dataclass(frozen=True, slots=True)
class Fails:
    reason: str
    is_revert: bool = True  # or else the call would succeed, and not do its job


@dataclass(frozen=True, slots=True)
class Unclear:
    reason: str
    is_short: bool = False  # of something that a smaller call may have enough of


Verdict = Passes | Fails | Unclear


@dataclass(frozen=True, slots=True)
class Trial:
    call: Call
    gas_limit: int | None
    min_gas: int
    needs_code: bool  # a call to an address without code succeeds, and does nothing
    # Whether it is also run in the next block, behind our own calls. An estimate alone misses work that is done
    # once a block, calls that make each other dearer, and an inner call whose failure is caught.
    is_intricate: bool
    judge: Callable[[CallResult], Fails | None]  # of a call that did not revert
    # It catches no inner call's failure and returns nothing, so its estimate and one run with its logs say all.
    is_all_or_nothing: bool = False


def why_reverted(error: NodeError, custom_errors: Iterable[Function]) -> str:
    """A revert's reason, in words."""
    return revert_reason(error.revert_data, custom_errors) if error.revert_data else error.reply


def failure_of(trial: Trial, result: CallResult, custom_errors: list[Function]) -> Fails | None:
    """How a call that ran with this result has failed, if it has."""
    if not result.succeeded:
        return Fails(
            revert_reason(result.returned, custom_errors) if result.returned else "it gave no reason"
        )
    return trial.judge(result)


async def simulate(
    node: Node,
    trials: Sequence[Trial],
    head: Header,
    custom_errors: list[Function],
    ahead: Sequence[Trial] = (),
) -> list[Verdict]:
    """The verdict on each trial. `ahead` are our own unmined calls, each with its limit."""
    verdicts = await _try_alone(node, trials, head, custom_errors)
    limits = {
        place: verdict.gas_limit for place, verdict in enumerate(verdicts) if isinstance(verdict, Passes)
    }
    if any(trials[place].is_intricate for place in limits):
        before = [(trial.call, trial.gas_limit or 0) for trial in ahead[-_MOST_AHEAD:]]
        in_order = await _try_in_order(node, head, before, trials, limits, custom_errors)
        return [in_order.get(place, verdict) for place, verdict in enumerate(verdicts)]
    return verdicts


async def _try_alone(
    node: Node, trials: Sequence[Trial], head: Header, custom_errors: list[Function]
) -> list[Verdict]:
    """The verdict on each trial by itself, on the head's state."""
    at = hex(head.number)
    passed = await _pass_together(node, trials, head)
    requests: dict[Any, Request] = {}
    for number, trial in enumerate(trials):
        fields = trial.call.as_json()
        if trial.needs_code:
            requests[trial.call.to] = ("eth_getCode", [trial.call.to, at])
        if trial.gas_limit is None:
            requests[number, "gas"] = ("eth_estimateGas", [fields, at])
        has_result = number not in passed and not trial.is_all_or_nothing
        if has_result and (trial.gas_limit is not None or trial.call.data or trial.is_intricate):
            limit = {} if trial.gas_limit is None else {"gas": hex(trial.gas_limit)}
            requests[number, "result"] = ("eth_call", [fields | limit, at])
    replies = dict(zip(requests, await node.rpc.each(list(requests.values())), strict=True))

    def judge(number: int, trial: Trial) -> Verdict:
        code = replies[trial.call.to] if trial.needs_code else None
        result = replies.get((number, "result"))
        estimate = replies.get((number, "gas"))
        if code == "0x":
            return Fails(f"there is no contract at {trial.call.to}")
        errors = [reply for reply in (result, estimate, code) if isinstance(reply, NodeError)]
        if revert := next((error for error in errors if error.meaning in _CANNOT_RUN), None):
            return Fails(why_reverted(revert, custom_errors))
        if errors:
            is_short = errors[0].meaning == Meaning.NO_FUNDS
            return Unclear(TOO_POOR if is_short else str(errors[0]), is_short)
        if result is not None and (failure := trial.judge(CallResult(True, node.parse(to_bytes, result), 0))):
            return failure
        if trial.gas_limit is not None:
            if trial.gas_limit > head.gas_limit > 0:
                return Fails(f"its gas_limit is {trial.gas_limit}, and a block holds only {head.gas_limit}")
            return Passes(trial.gas_limit)
        needed = node.parse(lambda text: int(text, 16), estimate)
        if needed > head.gas_limit > 0:
            return Fails(f"it needs {needed} gas, and a block holds only {head.gas_limit}")
        earlier = gas.raised(trial.min_gas, head.gas_limit) if trial.min_gas else 0
        return Passes(max(gas.with_margin(needed, head.gas_limit), earlier))

    return [judge(number, trial) for number, trial in enumerate(trials)]


async def _pass_together(node: Node, trials: Sequence[Trial], head: Header) -> set[int]:
    """The places of plain token calls whose results one request shows to be good. It saves a call for each."""
    plain = {
        place: trial
        for place, trial in enumerate(trials)
        if trial.call.data and not trial.is_intricate and trial.gas_limit is None
    }
    if len(plain) < _WORTH_A_BATCH:
        return set()
    results = await run_next(node, head, [(trial.call, _GAS_FOR_A_TOKEN) for trial in plain.values()]) or []
    return {
        place
        for place, result in zip(plain, results, strict=False)
        if result.succeeded and not plain[place].judge(result)
    }


async def _try_in_order(
    node: Node,
    head: Header,
    before: Sequence[tuple[Call, int]],
    trials: Sequence[Trial],
    limits: dict[int, int],
    custom_errors: list[Function],
) -> dict[int, Verdict]:
    """The verdict on each intricate trial that has a limit, run together in the next block if the node can do that."""

    async def run(given: dict[int, int]) -> dict[int, CallResult]:
        calls = [*before, *((trials[place].call, limit) for place, limit in given.items())]
        results = await run_next(node, head, calls)
        return dict(zip(given, results[len(before) :], strict=True)) if results else {}

    intricate = [place for place in limits if trials[place].is_intricate]
    is_ours_to_set = [place for place in intricate if trials[place].gas_limit is None]
    ample = {place: gas.ample(limits[place], head.gas_limit) for place in is_ours_to_set}
    wanted = await run(limits | ample)
    if not wanted:
        return {
            place: await _with_enough_gas(node, head, trials[place], limits[place])
            for place in is_ours_to_set
        }

    failures: dict[int, Verdict] = {}
    for place in intricate:
        if failure := failure_of(trials[place], wanted[place], custom_errors):
            # What is ahead of it may never be mined, so only a failure of its own is the last word.
            alone = await run_next(node, head, [(trials[place].call, (limits | ample)[place])])
            waits = Unclear(f"behind this signer's earlier sends it would fail: {failure.reason}", True)
            failures[place] = (alone and failure_of(trials[place], alone[0], custom_errors)) or waits
    limits = {place: limit for place, limit in limits.items() if place not in failures}
    unsettled = [place for place in is_ours_to_set if place in limits]
    for place in unsettled:
        limits[place] = max(limits[place], gas.with_margin(wanted[place].gas_used, head.gas_limit))

    unsettled = [place for place in unsettled if not trials[place].is_all_or_nothing]
    again: dict[int, CallResult] | None = None
    for _ in range(_MOST_RAISES):
        got = await run(limits) if unsettled else {}
        starved = [place for place in unsettled if got and _outcome(got[place]) != _outcome(wanted[place])]
        if starved and again is None:
            again = await run(limits | {place: ample[place] * 63 // 64 for place in unsettled})
        if again:
            starved = [
                place
                for place in starved
                if not _differs_only_by_gas(got[place], wanted[place], again[place])
            ]
        higher = {place: gas.raised(limits[place], head.gas_limit) for place in starved}
        if all(limit == limits[place] for place, limit in higher.items()):
            break
        limits |= higher
    return {place: Passes(limits[place]) for place in intricate if place in limits} | failures


async def _with_enough_gas(node: Node, head: Header, trial: Trial, limit: int) -> Verdict:
    """The limit, raised until the call returns what it should. An estimate starves a call whose failure is caught."""
    for _ in range(_MOST_RAISES):
        fields = trial.call.as_json() | {"gas": hex(limit)}
        (reply,) = await node.rpc.each([("eth_call", [fields, hex(head.number)])])
        if isinstance(reply, NodeError) or not trial.judge(CallResult(True, node.parse(to_bytes, reply), 0)):
            return Passes(limit)
        if (higher := gas.raised(limit, head.gas_limit)) == limit:
            break
        limit = higher
    return Fails(f"it needs more than the {limit} gas that a transaction may have")


def _outcome(result: CallResult) -> list[object]:
    """What a call has done, word by word."""
    parts: list[object] = [result.succeeded, *_words(result.returned)]
    for log in result.logs or ():
        parts += [log.address, *log.topics, *_words(log.data)]
    return parts


def _words(data: bytes) -> list[bytes]:
    return [data[start : start + 32] for start in range(0, len(data), 32)]


def _differs_only_by_gas(got: CallResult, wanted: CallResult, again: CallResult) -> bool:
    """Whether `got` has every word that two runs with ample gas agree on. A contract may log how much gas it had."""
    outcomes = [_outcome(result) for result in (got, wanted, again)]
    if len({len(outcome) for outcome in outcomes}) > 1:
        return False
    return all(word == first or first != second for word, first, second in zip(*outcomes, strict=True))


async def why_it_reverts(node: Node, call: Call, block: int, custom_errors: list[Function]) -> str | None:
    """Why the call reverts with ample gas on the state that this block left, if it does. A receipt gives no reason."""
    (result,) = await node.rpc.each([("eth_call", [call.as_json(), hex(block)])])
    is_revert = isinstance(result, NodeError) and result.meaning == Meaning.REVERTED
    return why_reverted(result, custom_errors) if is_revert else None
