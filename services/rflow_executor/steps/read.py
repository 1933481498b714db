"""`read`: a view call or a native balance."""

import asyncio
from typing import Any

from rflow_chain.abi.params import Undecodable
from rflow_chain.errors import ChainError, Meaning, NodeError
from rflow_chain.hexes import to_address
from rflow_chain.simulation import why_reverted
from rflow_engine.runs.failures import ErrorKind
from rflow_executor.runner.attempt import Attempt, Done, Retryable, StepFailed
from rflow_executor.runner.handler import Handler
from rflow_executor.steps.calls import render_target
from rflow_project.actions.read import Read


async def perform(attempt: Attempt, read: Read) -> Done:
    if mock := attempt.effects.mocked_read(attempt.key):
        if read.balance is None:
            render_target(attempt, read)  # its arguments must still be right
        if mock.error is not None:
            raise StepFailed(ErrorKind.REVERTED, f"the call reverted: {mock.error}", Retryable.IF_ASKED)
        return Done({"result": mock.result})
    try:
        async with asyncio.timeout(attempt.call_timeout):
            return Done({"result": await _read(attempt, read)})
    except TimeoutError:
        raise StepFailed(
            ErrorKind.TIMEOUT, f"network {read.network} did not answer in time", Retryable.BY_DEFAULT
        ) from None
    except ChainError as error:
        if isinstance(error, NodeError) and error.meaning == Meaning.REVERTED:
            reason = why_reverted(error, attempt.project.custom_errors)
            raise StepFailed(ErrorKind.REVERTED, f"the call reverted: {reason}", Retryable.IF_ASKED) from None
        raise StepFailed(ErrorKind.RPC, str(error), Retryable.BY_DEFAULT) from None


async def _read(attempt: Attempt, read: Read) -> Any:
    node = attempt.effects.reader(attempt.project, read.network)
    block = (await node.head()).number
    needed = attempt.min_block(read.network)
    if block < needed:
        raise ChainError(
            f"network {read.network}: the node is at block {block}, behind this run's block {needed}"
        )
    if read.balance is not None:
        return await node.balance(attempt.field(read, "balance", to_address), block)
    target = render_target(attempt, read)
    assert target.function is not None
    result = await node.call(target.to, target.data, block)
    try:
        return target.function.decode_result(result)
    except Undecodable as error:
        why = str(error) if result else f"it returned nothing. Is the contract deployed at {target.to}?"
        raise StepFailed(
            ErrorKind.UNDECODABLE, f"{target.function.signature}: {why}", Retryable.IF_ASKED
        ) from None


HANDLER = Handler(Read, perform)
