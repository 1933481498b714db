"""Recognises a Safe's own report that the call it was asked to make has failed. It does not revert for that."""

from collections.abc import Iterable
from enum import Enum, auto

from rflow_chain.abi.interface import Interface
from rflow_chain.hexes import to_bytes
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


class SafeReport(Enum):
    OUR_CALL_FAILED = auto()
    # It was made by the contract that we called, which may have done other things besides.
    A_MODULE_CALL_FAILED = auto()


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
