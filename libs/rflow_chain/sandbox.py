"""A chain as it would be after calls that were never sent, by `eth_simulateV1`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rflow_chain.abi.members import Function
from rflow_chain.abi.reverts import revert_reason
from rflow_chain.errors import NodeError
from rflow_chain.hexes import to_bytes, to_hex
from rflow_chain.node import Node
from rflow_chain.records import Call, Header, Log
from rflow_chain.simulation import Fails, Passes, Trial, simulate, verdict_on_success

_NOBODY = "0x" + "00" * 20
_PROBE = "0x" + "ba1a" * 10
# It returns the balance of the address that is its calldata.
_PROBE_CODE = "0x6000353160005260206000f3"
_NO_PLACE = {
    "blockNumber": "0x0",
    "blockHash": "0x" + "00" * 32,
    "transactionHash": "0x" + "00" * 32,
    "transactionIndex": "0x0",
    "logIndex": "0x0",
}


@dataclass(frozen=True)
class Effect:
    succeeded: bool
    returned: bytes
    gas_used: int
    logs: Sequence[Log] = ()

    @classmethod
    def parse(cls, call: dict[str, Any]) -> "Effect":
        # geth puts a revert's data in the error, and anvil in returnData.
        returned = (call.get("error") or {}).get("data") or call["returnData"]
        logs = [Log.parse(log | _NO_PLACE) for log in call.get("logs") or ()]
        return cls(int(call["status"], 16) == 1, to_bytes(returned), int(call["gasUsed"], 16), logs)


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
        effect = await self._after_the_rest(probe) if self._made else None
        return int.from_bytes(effect.returned) if effect else await self._node.balance(address, block)

    async def call(self, to: str, data: bytes, block: int) -> bytes:
        effect = await self._after_the_rest(Call(_NOBODY, to, 0, data)) if self._made else None
        if effect and not effect.succeeded:
            raise NodeError(
                self._node.rpc.network,
                "eth_simulateV1",
                {"code": 3, "message": "execution reverted", "data": to_hex(effect.returned)},
            )
        return effect.returned if effect else await self._node.call(to, data, block)

    async def send(self, trial: Trial, custom_errors: list[Function]) -> Effect | Fails:
        call = trial.call
        if call.value > (held := await self.balance(call.sender, self._base.number) if call.value else 0):
            return Fails(f"the signer holds only {held} wei")
        if (effect := await self._after_the_rest(call)) is None:
            (verdict,) = await simulate(self._node, [trial], self._base.number, custom_errors)
            return (
                Effect(True, b"", verdict.gas_limit) if isinstance(verdict, Passes) else Fails(verdict.reason)
            )
        if not effect.succeeded:
            return Fails(
                revert_reason(effect.returned, custom_errors) if effect.returned else "it gave no reason"
            )
        if (
            trial.needs_code
            and not (effect.returned or effect.logs)
            and await self._node.rpc.call("eth_getCode", call.to, hex(self._base.number)) == "0x"
        ):
            return Fails(f"there is no contract at {call.to}")
        if failure := verdict_on_success(call, to_hex(effect.returned)):
            return failure
        self._made.append(call)
        return effect

    async def _after_the_rest(self, call: Call) -> Effect | None:
        block = {
            "calls": [each.as_json() for each in (*self._made, call)],
            "stateOverrides": {_PROBE: {"code": _PROBE_CODE}},
        }
        (reply,) = await self._node.rpc.each(
            [("eth_simulateV1", [{"blockStateCalls": [block]}, hex(self._base.number)])]
        )
        if not isinstance(reply, NodeError):
            return self._node.parse(lambda blocks: Effect.parse(blocks[0]["calls"][-1]), reply)
        self.shortfall = reply.reply
        return None
