"""What the chain says of a Safe."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from eth_utils.crypto import keccak

from rflow_chain.abi.interface import Interface
from rflow_chain.abi.members import Function
from rflow_chain.abi.params import Undecodable
from rflow_chain.errors import ChainError, Meaning, NodeError
from rflow_chain.hexes import to_bytes, to_hex
from rflow_chain.node import Node
from rflow_chain.records import Header
from rflow_chain.safes import reports
from rflow_chain.safes.calls import domain_separator
from rflow_chain.safes.reports import Execution

_NONCE, _OWNERS, _THRESHOLD, _DOMAIN, _IS_ENABLED, _TARGET = Interface(
    [
        "function nonce() returns (uint256)",
        "function getOwners() returns (address[])",
        "function getThreshold() returns (uint256)",
        "function domainSeparator() returns (bytes32)",
        "function isModuleEnabled(address) returns (bool)",
        "function target() returns (address)",
    ]
).functions
# MultiSendCallOnly 1.4.1, 1.3.0 and 1.5.0, from safe-global/safe-deployments.
# It runs as the Safe, so no other code will do.
_MULTI_SEND_ADDRESSES = (
    "0x9641d764fc13c8B624c04430C7356C1C7C8102e2",
    "0x40A2aCCbd92BCA938b02010E17A5b8929b49130D",
    "0xA1dabEF33b3B82c7814B6D82A79e50F4AC44102B",
    "0xA83c336B20401Af773B6219BA5027174338D1836",
)
_MULTI_SEND_CODE = {
    "ecd5bd14a08c5d2122379900b2f272bdf107a7e92423c10dd5fe3254386c9939",
    "a9865ac2d9c7a1591619b188c4d88167b50df6cc0c5327fcbd1c8c75f7c066ad",
    "cdbdcec38d2f1c7d961b0029ff8416b7e86e9974d6f0e9c9580c7d17fcfb6663",
}


@dataclass(frozen=True, slots=True)
class Owners:
    addresses: list[str]
    threshold: int


async def _ask(node: Node, address: str, function: Function, arguments: list[Any], at: Any) -> Any:
    """The function's result, or None if what is at the address has no such function."""
    call = {"to": address, "data": to_hex(function.encode_call(arguments))}
    try:
        return function.decode_result(node.parse(to_bytes, await node.rpc.call("eth_call", call, at)))
    except Undecodable:
        return None
    except NodeError as error:
        if error.meaning != Meaning.REVERTED:
            raise
        return None


async def is_safe(node: Node, safe: str, block: int) -> bool:
    """Whether the address has a Safe that signs as version 1.3.0 and later ones do."""
    separator: str | None = await _ask(node, safe, _DOMAIN, [], hex(block))
    return separator == to_hex(domain_separator(node.rpc.chain_id, safe))


async def has_module(node: Node, address: str, module: str, block: int) -> bool:
    """Whether a Safe or a modifier has enabled the module."""
    return bool(await _ask(node, address, _IS_ENABLED, [module], hex(block)))


async def target_of(node: Node, modifier: str, block: int) -> str | None:
    """Where a modifier sends the calls that it lets through."""
    target: str | None = await _ask(node, modifier, _TARGET, [], hex(block))
    return target


async def owners_of(node: Node, safe: str, block: int) -> Owners:
    addresses = await _ask(node, safe, _OWNERS, [], hex(block))
    threshold = await _ask(node, safe, _THRESHOLD, [], hex(block))
    if not addresses or not threshold:
        raise ChainError(f"network {node.rpc.network}: the Safe {safe} names no owners")
    return Owners(addresses, threshold)


async def nonce_after(node: Node, safe: str, block: int | str) -> int:
    """The Safe's next nonce after a block, which is given by its number or its hash."""
    at = hex(block) if isinstance(block, int) else {"blockHash": block}
    return await _ask(node, safe, _NONCE, [], at) or 0


async def find_multi_send(node: Node, chosen: str | None, block: int) -> str | None:
    """The address of a MultiSendCallOnly on this chain, if it has one."""
    for address in [chosen] if chosen else _MULTI_SEND_ADDRESSES:
        if keccak(await node.code(address, block)).hex() in _MULTI_SEND_CODE:
            return address
    return None


async def executions_around(node: Node, safe: str, nonce: int, head: Header) -> dict[int, Execution]:
    """By nonce, all that the Safe executed in the block which used this one. It is empty if the node cannot show them.

    The logs name no nonce. They are counted from the Safe's state, which is read by hash so that both are of one fork.
    """
    with suppress(NodeError):  # it has pruned that state, or has just lost the block
        block = await node.header(await _block_that_used(node, safe, nonce, head.number))
        first = await nonce_after(node, safe, block.parent_hash)
        used = range(first, await nonce_after(node, safe, block.hash))
        logs = await node.rpc.call("eth_getLogs", {"address": safe, "blockHash": block.hash})
        found = reports.executions(safe, sorted(node.parse_logs(logs), key=lambda log: log.log_index))
        if len(found) == len(used):
            return dict(zip(used, found, strict=True))
    return {}


async def _block_that_used(node: Node, safe: str, nonce: int, head: int) -> int:
    """It looks back from the head, since most nodes keep only recent state and a proposal may be days old."""
    high = head
    stride = 1
    while (low := max(high - stride, 0)) and await nonce_after(node, safe, low) > nonce:
        high = low
        stride *= 2
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if await nonce_after(node, safe, middle) > nonce else (middle, high)
    return high
