"""What a Safe logs of the calls that it is asked to make. It does not always revert when one fails."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from rflow_chain.abi.interface import Interface
from rflow_chain.hexes import to_bytes, to_hex
from rflow_chain.records import Call, Log

# Each returns whether the inner call succeeded, as its first word.
_SELECTORS = {
    function.selector
    for function in Interface(
        [
            "function execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)",
            "function execTransactionFromModule(address,uint256,bytes,uint8)",
            "function execTransactionFromModuleReturnData(address,uint256,bytes,uint8)",
        ]
    ).functions
}
_FAILURE, _SUCCESS, _MODULE_FAILURE, _MODULE_SUCCESS = (
    event.topic
    for event in Interface(
        [
            "event ExecutionFailure(bytes32, uint256)",
            "event ExecutionSuccess(bytes32, uint256)",
            "event ExecutionFromModuleFailure(address)",
            "event ExecutionFromModuleSuccess(address)",
        ]
    ).events
)

EXECUTION_TOPICS = (_SUCCESS, _FAILURE)  # each uses a nonce
ACTING_TOPICS = (_SUCCESS, _MODULE_SUCCESS)


class SafeReport(Enum):
    OUR_CALL_FAILED = auto()
    # It was made by the contract that we called, which may have done other things besides.
    A_MODULE_CALL_FAILED = auto()


@dataclass(frozen=True, slots=True)
class Execution:
    """A Safe's log of a transaction that has used one of its nonces."""

    safe_tx_hash: str
    succeeded: bool
    log: Log


def executions(safe: str, logs: Iterable[Log]) -> list[Execution]:
    """The Safe's executions among these logs, in order. Version 1.4 indexes the hash, and 1.3 does not."""
    return [
        Execution(log.topics[1] if log.topics[1:] else to_hex(log.data[:32]), log.topics[0] == _SUCCESS, log)
        for log in logs
        if log.address == safe and log.topics[:1] in ((_SUCCESS,), (_FAILURE,))
    ]


def logs_of_execution(safe: str, execution: Execution, logs: Sequence[Log]) -> tuple[Log, ...]:
    """One transaction may execute several, so this one's logs are those of its receipt since the Safe's last report."""
    logged = executions(safe, logs)
    end = next(
        (each for each in logged if each.safe_tx_hash == execution.safe_tx_hash), execution
    ).log.log_index
    start = max((each.log.log_index for each in logged if each.log.log_index < end), default=-1)
    return tuple(log for log in logs if start < log.log_index <= end)


def module_call_succeeded(safe: str, logs: Iterable[Log]) -> bool | None:
    """The Safe's verdict on the outermost call that a module made through it, or None if it logged none."""
    verdicts = [
        log.topics[0] == _MODULE_SUCCESS
        for log in logs
        if log.address == safe and log.topics[:1] in ((_MODULE_SUCCESS,), (_MODULE_FAILURE,))
    ]
    return verdicts[-1] if verdicts else None


def is_safe_call(data: bytes) -> bool:
    return data[:4] in _SELECTORS


def report_in(call: Call, logs: Iterable[Log]) -> SafeReport | None:
    """The failure that a Safe has logged for this call, if any."""
    reports = [
        log
        for log in logs
        if log.topics[:1] in ((_FAILURE,), (_SUCCESS,), (_MODULE_FAILURE,), (_MODULE_SUCCESS,))
    ]
    # A Safe logs its verdict on the outermost call last.
    own = [log.topics[0] for log in reports if log.address == call.to]
    if is_safe_call(call.data) and own:
        return SafeReport.OUR_CALL_FAILED if own[-1] in (_FAILURE, _MODULE_FAILURE) else None
    module = to_bytes(call.to).rjust(32, b"\0")
    if any(
        log.topics[0] == _MODULE_FAILURE and [*map(to_bytes, log.topics[1:])] == [module] for log in reports
    ):
        return SafeReport.A_MODULE_CALL_FAILED
    return None
