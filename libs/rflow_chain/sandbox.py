"""A chain as it would be after calls that were never sent, by `eth_simulateV1`."""

from rflow_chain.abi.members import Function
from rflow_chain.errors import NodeError
from rflow_chain.hexes import to_bytes, to_hex
from rflow_chain.next_block import CallResult, request_for, results_of
from rflow_chain.node import Node
from rflow_chain.records import Call, Header
from rflow_chain.simulation import Fails, Passes, Trial, failure_of, simulate

_NOBODY = "0x" + "00" * 20
_PROBE = "0x" + "ba1a" * 10
# It returns the balance of the address that is its calldata.
_PROBE_CODE = "0x6000353160005260206000f3"


class Sandbox:
    """`shortfall` says why, if a call had to be tried without the ones before it."""

    def __init__(self, node: Node, base: Header) -> None:
        self.shortfall: str | None = None
        self._node = node
        self._base = base
        self._made: list[Call] = []

    async def head(self) -> Header:
        return self._base

    async def balance(self, address: str, block: int) -> int:
        probe = Call(_NOBODY, _PROBE, 0, to_bytes(address).rjust(32, b"\0"))
        result = await self._after_the_rest(probe) if self._made else None
        return int.from_bytes(result.returned) if result else await self._node.balance(address, block)

    async def call(self, to: str, data: bytes, block: int) -> bytes:
        result = await self._after_the_rest(Call(_NOBODY, to, 0, data)) if self._made else None
        if result and not result.succeeded:
            raise NodeError(
                self._node.rpc.network,
                "eth_simulateV1",
                {"code": 3, "message": "execution reverted", "data": to_hex(result.returned)},
            )
        return result.returned if result else await self._node.call(to, data, block)

    async def send(self, trial: Trial, custom_errors: list[Function]) -> CallResult | Fails:
        call = trial.call
        if call.value > (held := await self.balance(call.sender, self._base.number) if call.value else 0):
            return Fails(f"the signer holds only {held} wei")
        if (result := await self._after_the_rest(call)) is None:
            (verdict,) = await simulate(self._node, [trial], self._base, custom_errors)
            return (
                CallResult(True, b"", verdict.gas_limit)
                if isinstance(verdict, Passes)
                else verdict
                if isinstance(verdict, Fails)
                else Fails(verdict.reason)
            )
        if (
            trial.needs_code
            and result.succeeded
            and not (result.returned or result.logs)
            and await self._node.rpc.call("eth_getCode", call.to, hex(self._base.number)) == "0x"
        ):
            return Fails(f"there is no contract at {call.to}")
        if failure := failure_of(trial, result, custom_errors):
            return failure
        self._made.append(call)
        return result

    async def _after_the_rest(self, call: Call) -> CallResult | None:
        calls = [each.as_json() for each in (*self._made, call)]
        request = request_for(calls, self._base.number, stateOverrides={_PROBE: {"code": _PROBE_CODE}})
        (reply,) = await self._node.rpc.each([request])
        if not isinstance(reply, NodeError):
            return results_of(self._node, reply)[-1]
        self.shortfall = reply.reply
        return None
