"""Trying calls on a block's state before any nonce is spent on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rflow_chain.abi.members import Function
from rflow_chain.abi.reverts import revert_reason
from rflow_chain.errors import Meaning, NodeError
from rflow_chain.node import Node
from rflow_chain.records import Call
from rflow_chain.rpc.endpoint import Request
from rflow_chain.tokens import token_move

_CANNOT_RUN = (Meaning.REVERTED, Meaning.NEEDS_MORE_GAS)
RETURNED_FALSE = "the token returned false"
_FALSE = "0x" + "00" * 32
_PLAIN_TRANSFER_GAS = 21_000
# State moves between the estimate and the block. One storage slot going from zero to non-zero costs 20,000.
_SPARE_GAS = 25_000


@dataclass(frozen=True, slots=True)
class Trial:
    call: Call
    gas_limit: int | None
    needs_code: bool  # a function called on an address without code succeeds, and does nothing


@dataclass(frozen=True, slots=True)
class Passes:
    gas_limit: int


@dataclass(frozen=True, slots=True)
class Fails:
    reason: str


@dataclass(frozen=True, slots=True)
class Unclear:
    reason: str


Verdict = Passes | Fails | Unclear


def verdict_on_success(call: Call, returned: object) -> Fails | None:
    """The failure that a token reports by returning false, if it does."""
    return Fails(RETURNED_FALSE) if token_move(call.data) and returned == _FALSE else None


def with_margin(estimate: int) -> int:
    return estimate if estimate == _PLAIN_TRANSFER_GAS else estimate * 6 // 5 + _SPARE_GAS


def why_reverted(error: NodeError, custom_errors: Iterable[Function]) -> str:
    return revert_reason(error.revert_data, custom_errors) if error.revert_data else error.reply


async def simulate(
    node: Node, trials: Sequence[Trial], block: int, custom_errors: list[Function]
) -> list[Verdict]:
    at = hex(block)
    requests: dict[Any, Request] = {}
    for number, trial in enumerate(trials):
        fields = trial.call.as_json()
        if trial.needs_code:
            requests[trial.call.to] = ("eth_getCode", [trial.call.to, at])
        if trial.gas_limit is None:
            requests[number, "gas"] = ("eth_estimateGas", [fields, at])
        if trial.gas_limit is not None or token_move(trial.call.data):
            gas = {} if trial.gas_limit is None else {"gas": hex(trial.gas_limit)}
            requests[number, "result"] = ("eth_call", [fields | gas, at])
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
            return Unclear(
                "the signer's balance is too low" if errors[0].meaning == Meaning.NO_FUNDS else str(errors[0])
            )
        if failure := verdict_on_success(trial.call, result):
            return failure
        if trial.gas_limit is not None:
            return Passes(trial.gas_limit)
        return Passes(with_margin(node.parse(lambda text: int(text, 16), estimate)))

    return [judge(number, trial) for number, trial in enumerate(trials)]


async def why_it_failed(node: Node, call: Call, block: int, custom_errors: list[Function]) -> str | None:
    """How the call fails on the state that this block left, if it does. A receipt itself gives no reason."""
    (result,) = await node.rpc.each([("eth_call", [call.as_json(), hex(block)])])
    if isinstance(result, NodeError):
        return why_reverted(result, custom_errors) if result.meaning == Meaning.REVERTED else None
    return RETURNED_FALSE if verdict_on_success(call, result) else None
