"""The few fields of a node's replies that rflow uses. Chains differ in the rest, so it is not read."""

from dataclasses import dataclass
from typing import Any

from rflow_chain.hexes import checksummed, to_hex
from rflow_values.records import fast_record


@dataclass(frozen=True, slots=True)
class Header:
    number: int
    hash: str
    parent_hash: str
    timestamp: int
    base_fee: int | None
    bloom: int
    gas_limit: int

    @classmethod
    def parse(cls, block: dict[str, Any]) -> "Header":
        base_fee = block.get("baseFeePerGas")
        return cls(
            number=int(block["number"], 16),
            hash=block["hash"].lower(),
            parent_hash=block["parentHash"].lower(),
            timestamp=int(block["timestamp"], 16),
            base_fee=None if base_fee is None else int(base_fee, 16),
            bloom=int((block.get("logsBloom") or "0x")[2:] or "0", 16),
            gas_limit=int(block.get("gasLimit") or "0x0", 16),
        )


@dataclass(slots=True)
class Log:
    address: str
    topics: tuple[str, ...]
    data: bytes
    block_number: int
    block_hash: str
    tx_hash: str
    tx_index: int
    log_index: int

    @classmethod
    def parse(cls, log: dict[str, Any]) -> "Log":
        return cls(
            address=checksummed(log["address"]),
            topics=tuple(topic.lower() for topic in log["topics"]),
            data=bytes.fromhex(log["data"][2:]),
            block_number=int(log["blockNumber"], 16),
            block_hash=log["blockHash"].lower(),
            tx_hash=log["transactionHash"].lower(),
            tx_index=int(log["transactionIndex"], 16),
            log_index=int(log["logIndex"], 16),
        )


@fast_record
class Receipt:
    tx_hash: str
    block_number: int
    block_hash: str
    succeeded: bool
    gas_used: int
    fee: int
    logs: tuple[Log, ...]

    @classmethod
    def parse(cls, receipt: dict[str, Any]) -> "Receipt":
        gas_used = int(receipt["gasUsed"], 16)
        price, l1_fee = (int(receipt.get(key) or "0x0", 16) for key in ("effectiveGasPrice", "l1Fee"))
        return cls(
            tx_hash=receipt["transactionHash"].lower(),
            block_number=int(receipt["blockNumber"], 16),
            block_hash=receipt["blockHash"].lower(),
            succeeded=int(receipt["status"], 16) == 1,
            gas_used=gas_used,
            fee=gas_used * price + l1_fee + _operator_fee(receipt, gas_used),
            logs=tuple(Log.parse(log) for log in receipt["logs"]),
        )


def _operator_fee(receipt: dict[str, Any], gas_used: int) -> int:
    """An OP-stack chain's. The Jovian fork changed its scale, and added a field by which its receipts are known."""
    scalar, constant = (
        int(receipt.get(key) or "0x0", 16) for key in ("operatorFeeScalar", "operatorFeeConstant")
    )
    is_jovian = receipt.get("daFootprintGasScalar") is not None
    return (gas_used * scalar * 100 if is_jovian else gas_used * scalar // 10**6) + constant


@dataclass(frozen=True, slots=True)
class Call:
    """What a transaction does, apart from its nonce and price."""

    sender: str
    to: str
    value: int
    data: bytes

    def as_json(self) -> dict[str, str]:
        return {"from": self.sender, "to": self.to, "value": hex(self.value), "data": to_hex(self.data)}
