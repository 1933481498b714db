"""Typed questions to a network."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from rflow_chain.abi.interface import Interface
from rflow_chain.abi.members import Function
from rflow_chain.errors import ChainError, NodeError
from rflow_chain.fees import Market
from rflow_chain.hexes import checksummed, to_bytes, to_hex
from rflow_chain.records import Call, Header, Log, Receipt
from rflow_chain.rpc.client import Rpc
from rflow_chain.rpc.endpoint import Endpoint, Request

Depth = int | Literal["safe", "finalized"]
_Parsed = TypeVar("_Parsed")
_L1_ORACLE = "0x420000000000000000000000000000000000000F"
_L1_FEE_BOUND, _OPERATOR_FEE = Interface(
    [
        "function getL1FeeUpperBound(uint256 unsignedSize) returns (uint256)",
        "function getOperatorFee(uint256 gasUsed) returns (uint256)",
    ]
).functions
_ENVELOPE_BYTES = 100


def _quantity(text: str) -> int:
    return int(text, 16)


def _tag(block: int | str) -> str:
    return hex(block) if isinstance(block, int) else block


@dataclass
class KnownHistory:
    """What one endpoint has shown of how far back its logs go. `rflow_chain.history` finds that out."""

    depth: int = 0  # it has those of the blocks this far below the head
    shown_at: float = 0
    lacks: int = -1  # a block whose logs it has not got
    lacked_at: float = 0


class Node:
    def __init__(self, rpc: Rpc) -> None:
        self.rpc = rpc
        self.history = KnownHistory()
        self.lacks_until: dict[str, float] = {}  # when to ask again for a method that is not offered
        self._has_l1_oracle: bool | None = None
        self._alone: dict[Endpoint, Node] = {}

    def parse(self, parser: Callable[[Any], _Parsed], reply: Any) -> _Parsed:
        try:
            return parser(reply)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise ChainError(f"network {self.rpc.network}: the node's reply is empty or malformed") from None

    def each_endpoint(self) -> list["Node"]:
        """A node for each endpoint by itself, in the order in which they are asked."""
        for endpoint in self.rpc.endpoints:
            if endpoint not in self._alone:
                self._alone[endpoint] = Node(Rpc([endpoint], self.rpc.meter))
        return [self._alone[endpoint] for endpoint in self.rpc.endpoints]

    async def head(self) -> Header:
        await self.rpc.leave_laggard()
        return await self.header("latest")

    async def header(self, block: int | str) -> Header:
        return self.parse(Header.parse, await self.rpc.call("eth_getBlockByNumber", _tag(block), False))

    async def headers(self, numbers: Iterable[int]) -> dict[int, Header]:
        wanted = sorted(set(numbers))
        blocks = await self.rpc.all([("eth_getBlockByNumber", [hex(number), False]) for number in wanted])
        return {number: self.parse(Header.parse, block) for number, block in zip(wanted, blocks, strict=True)}

    async def confirmed_height(self, head: Header, depth: Depth) -> int:
        """The highest block at confirmation depth. It is negative on a chain that is too young."""
        if isinstance(depth, int):
            return head.number - depth
        (block,) = await self.rpc.each([("eth_getBlockByNumber", [depth, False])])
        if not isinstance(block, dict):
            raise ChainError(
                f"network {self.rpc.network}: the node has no `{depth}` block, which `confirmations: {depth}` needs. "
                "Give a number of blocks, or use another endpoint."
            )
        return self.parse(Header.parse, block).number

    async def final_height(self, head: Header, max_reorg_depth: int) -> int:
        (block,) = await self.rpc.each([("eth_getBlockByNumber", ["finalized", False])])
        finalized = self.parse(Header.parse, block).number if isinstance(block, dict) else -1
        return max(finalized, head.number - max_reorg_depth)

    async def last_block_before(self, timestamp: int, head: Header, seen: dict[int, int]) -> int:
        """The last block from before this time, or -1 if there is none.

        `seen` holds timestamps by number, and spares later searches from asking again.
        """

        async def is_before(number: int) -> bool:
            if number not in seen:
                seen[number] = (await self.header(number)).timestamp
            return seen[number] < timestamp

        seen[head.number] = head.timestamp
        low = head.number
        high = head.number + 1
        stride = 1
        while low >= 0 and not await is_before(low):  # it is usually close to the head
            high = low
            low = max(low - stride, -1)
            stride *= 2
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if await is_before(middle) else (low, middle)
        return low

    def parse_logs(self, reply: Any) -> list[Log]:
        return self.parse(lambda logs: [Log.parse(log) for log in logs if not log.get("removed")], reply)

    async def block_logs(self, header: Header) -> list[Log] | None:
        """Every log of a block, from its receipts. None if the node will not give them."""
        (receipts,) = await self.rpc.each([("eth_getBlockReceipts", [header.hash])])
        if not isinstance(receipts, list):
            return None
        return self.parse_logs(
            self.parse(lambda found: [log for receipt in found for log in receipt["logs"]], receipts)
        )

    async def receipts(self, hashes: Sequence[str], *, or_raise: bool = False) -> dict[str, Receipt]:
        """The receipts that the node has, by hash. A missing one proves nothing."""
        replies = await (self.rpc.all if or_raise else self.rpc.each)(
            [("eth_getTransactionReceipt", [tx_hash]) for tx_hash in hashes]
        )
        mined = [reply for reply in replies if isinstance(reply, dict) and reply.get("blockHash")]
        return {receipt.tx_hash: receipt for receipt in (self.parse(Receipt.parse, reply) for reply in mined)}

    async def block_receipts(self, block_hash: str, hashes: Collection[str]) -> dict[str, Receipt]:
        """The receipts of those of these transactions that a block holds, if the node gives a block's at once."""
        (replies,) = await self.rpc.each([("eth_getBlockReceipts", [block_hash])])
        if not isinstance(replies, list):
            return {}
        ours = self.parse(
            lambda found: [each for each in found if each["transactionHash"].lower() in hashes], replies
        )
        return {receipt.tx_hash: receipt for receipt in (self.parse(Receipt.parse, reply) for reply in ours)}

    async def balance(self, address: str, block: int | str) -> int:
        return self.parse(_quantity, await self.rpc.call("eth_getBalance", address, _tag(block)))

    async def transaction_count(self, address: str, block: int | str) -> int:
        return self.parse(_quantity, await self.rpc.call("eth_getTransactionCount", address, _tag(block)))

    async def market(self, head: Header) -> Market:
        if head.base_fee is not None:
            (tip,) = await self.rpc.each([("eth_maxPriorityFeePerGas", [])])
            if isinstance(tip, str):
                return Market(head.base_fee, self.parse(_quantity, tip))
        price = self.parse(_quantity, await self.rpc.call("eth_gasPrice"))
        return Market(head.base_fee, max(price - (head.base_fee or 0), 0))

    async def call(self, to: str, data: bytes, block: int) -> bytes:
        return self.parse(
            to_bytes, await self.rpc.call("eth_call", {"to": to, "data": to_hex(data)}, hex(block))
        )

    async def code(self, address: str, block: int) -> bytes:
        return self.parse(to_bytes, await self.rpc.call("eth_getCode", address, hex(block)))

    async def estimate_gas(self, call: Call, block: int) -> int:
        return self.parse(_quantity, await self.rpc.call("eth_estimateGas", call.as_json(), hex(block)))

    async def surcharge(self, data_size: int, gas_limit: int, block: int) -> int:
        """What an OP-stack chain may charge on top of gas: the L1 fee for the calldata, and the operator's fee."""
        if self._has_l1_oracle is None:
            self._has_l1_oracle = await self.rpc.call("eth_getCode", _L1_ORACLE, hex(block)) != "0x"
        if not self._has_l1_oracle:
            return 0

        def asking(function: Function, argument: int) -> Request:
            return "eth_call", [
                {"to": _L1_ORACLE, "data": to_hex(function.encode_call([argument]))},
                hex(block),
            ]

        # An oracle from before either fee's fork reverts.
        fees = await self.rpc.each(
            [asking(_L1_FEE_BOUND, data_size + _ENVELOPE_BYTES), asking(_OPERATOR_FEE, gas_limit)]
        )
        return sum(self.parse(_quantity, fee) for fee in fees if isinstance(fee, str) and len(fee) == 66)

    async def broadcast(self, signed: Sequence[bytes], repeats: Sequence[bytes]) -> list[NodeError | None]:
        """The node's rejection of each transaction, if any. Whatever it says, the transaction may still be mined."""

        def requests(raws: Sequence[bytes]) -> list[Request]:
            return [("eth_sendRawTransaction", [to_hex(raw)]) for raw in raws]

        replies = await self.rpc.each(requests(signed))
        if repeats:
            await self.rpc.tell_backups(requests(repeats))
        return [reply if isinstance(reply, NodeError) else None for reply in replies]

    async def transaction_at(self, sender: str, nonce: int, first: int, last: int) -> tuple[str, Call] | None:
        """The hash and content of what used this nonce, if a block from `first` to `last` holds it."""
        while first < last:
            middle = (first + last) // 2
            if await self.transaction_count(sender, middle) > nonce:
                last = middle
            else:
                first = middle + 1

        def find(block: dict[str, Any]) -> tuple[str, Call] | None:
            for tx in block["transactions"]:
                if checksummed(tx["from"]) == sender and int(tx["nonce"], 16) == nonce:
                    to = checksummed(tx["to"]) if tx.get("to") else ""
                    return tx["hash"].lower(), Call(sender, to, int(tx["value"], 16), to_bytes(tx["input"]))
            return None

        return self.parse(find, await self.rpc.call("eth_getBlockByNumber", hex(first), True))
