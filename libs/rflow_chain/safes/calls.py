"""The calls that make a Safe act: by a module, by its owners' signatures, and several at once."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from eth_abi.abi import encode
from eth_utils.crypto import keccak

from rflow_chain.abi.interface import Interface
from rflow_chain.abi.members import Function
from rflow_chain.abi.params import Undecodable
from rflow_chain.hexes import checksummed, to_bytes, to_hex
from rflow_chain.records import Call

NOBODY = "0x" + "00" * 20
_CALL = "address to, uint256 value, bytes data, uint8 operation"
_FROM_MODULE, _WITH_ROLE, EXEC_TRANSACTION, _MULTI_SEND = Interface(
    [
        f"function execTransactionFromModule({_CALL})",
        f"function execTransactionWithRole({_CALL}, bytes32 role, bool shouldRevert)",
        f"function execTransaction({_CALL}, uint256, uint256, uint256, address, address, bytes signatures)",
        "function multiSend(bytes transactions)",
    ]
).functions
_DOMAIN_TYPE = keccak(text="EIP712Domain(uint256 chainId,address verifyingContract)")
_SAFE_TX_TYPE = keccak(
    text="SafeTx(address to,uint256 value,bytes data,uint8 operation,uint256 safeTxGas,uint256 baseGas,"
    "uint256 gasPrice,address gasToken,address refundReceiver,uint256 nonce)"
)
# With no safeTxGas and no gasPrice, an execution whose call fails reverts, and so uses no nonce.
_NO_GAS_TERMS = (0, 0, 0, NOBODY, NOBODY)
_SIGNATURE_SIZE = 65
_PART_HEAD = 85  # of a call in MultiSend's data: its operation, address, value and size


@dataclass(frozen=True, slots=True)
class SafeCall:
    """What a Safe is asked to do."""

    to: str
    value: int
    data: bytes
    is_delegated: bool = False  # the code at `to` runs as the Safe itself

    @classmethod
    def of(cls, call: Call) -> "SafeCall":
        return cls(call.to, call.value, call.data)

    @classmethod
    def of_all(cls, multi_send: str, calls: Iterable[Call]) -> "SafeCall":
        """The calls in order, through MultiSendCallOnly. If one reverts, all do."""
        packed = b"".join(
            b"\0" + to_bytes(call.to) + call.value.to_bytes(32) + len(call.data).to_bytes(32) + call.data
            for call in calls
        )
        return cls(multi_send, 0, _MULTI_SEND.encode_call([to_hex(packed)]), is_delegated=True)

    @classmethod
    def in_module_call(cls, data: bytes) -> "SafeCall | None":
        function = next((each for each in (_FROM_MODULE, _WITH_ROLE) if data[:4] == each.selector), None)
        return cls._decoded(function, data) if function else None

    @classmethod
    def in_executions(cls, data: bytes) -> Iterator["SafeCall"]:
        """The call of each `execTransaction` in the data. A relayer may have wrapped several in a call of its own."""
        for found in re.finditer(re.escape(EXEC_TRANSACTION.selector), data):
            if call := cls._decoded(EXEC_TRANSACTION, data[found.start() :]):
                yield call

    @classmethod
    def _decoded(cls, function: Function, data: bytes) -> "SafeCall | None":
        with suppress(Undecodable):
            given = function.decode_call(data)
            return cls(given["to"], given["value"], to_bytes(given["data"]), bool(given["operation"]))
        return None

    def parts(self, safe: str) -> list[Call]:
        """The calls that it has the Safe make. There are none if it runs other code than MultiSend's."""
        if not self.is_delegated:
            return [Call(safe, self.to, self.value, self.data)]
        packed = b""
        with suppress(Undecodable):
            if self.data[:4] == _MULTI_SEND.selector:
                packed = to_bytes(_MULTI_SEND.decode_call(self.data)["transactions"])
        calls = []
        start = 0
        while start + _PART_HEAD <= len(packed):
            head = packed[start : start + _PART_HEAD]
            start += _PART_HEAD + (size := int.from_bytes(head[53:]))
            calls.append(
                Call(
                    safe,
                    checksummed(to_hex(head[1:21])),
                    int.from_bytes(head[21:53]),
                    packed[start - size : start],
                )
            )
        return calls

    @property
    def arguments(self) -> list[Any]:
        return [self.to, self.value, to_hex(self.data), int(self.is_delegated)]

    def from_module(self) -> bytes:
        """The data of a module's call to the Safe."""
        return _FROM_MODULE.encode_call(self.arguments)

    def with_role(self, role: str) -> bytes:
        """The data of a call to a Zodiac Roles modifier of version 2, which is told to revert if this call fails."""
        return _WITH_ROLE.encode_call([*self.arguments, role, True])


def domain_separator(chain_id: int, safe: str) -> bytes:
    return keccak(encode(["bytes32", "uint256", "address"], [_DOMAIN_TYPE, chain_id, safe]))


@dataclass(frozen=True, slots=True)
class SafeTransaction:
    """A call at one of a Safe's nonces, as its owners sign it."""

    chain_id: int
    safe: str
    nonce: int
    call: SafeCall

    @property
    def payload(self) -> bytes:
        """What is signed, by EIP-712."""
        call = self.call
        types = "bytes32 address uint256 bytes32 uint8 uint256 uint256 uint256 address address uint256"
        fields = [call.to, call.value, keccak(call.data), int(call.is_delegated), *_NO_GAS_TERMS, self.nonce]
        message = keccak(encode(types.split(), [_SAFE_TX_TYPE, *fields]))
        return b"\x19\x01" + domain_separator(self.chain_id, self.safe) + message

    @property
    def hash(self) -> str:
        return to_hex(keccak(self.payload))

    @property
    def rejection(self) -> "SafeTransaction":
        """The transaction that uses the same nonce for nothing. It is the one that Safe's own app makes."""
        return SafeTransaction(self.chain_id, self.safe, self.nonce, SafeCall(self.safe, 0, b""))

    def execution(self, signatures: Mapping[str, bytes]) -> bytes:
        """The data of the call that executes it with these signatures, by owner."""
        return EXEC_TRANSACTION.encode_call(
            [*self.call.arguments, *_NO_GAS_TERMS, to_hex(_joined(signatures))]
        )


def _joined(signatures: Mapping[str, bytes]) -> bytes:
    """The signatures in the order of their owners. The tail of a contract's goes last, and its `s` points there."""
    heads = b""
    tails = b""
    for owner in sorted(signatures, key=str.lower):
        head = signatures[owner][:_SIGNATURE_SIZE]
        if head[-1] == 0:
            head = head[:32] + (_SIGNATURE_SIZE * len(signatures) + len(tails)).to_bytes(32) + b"\0"
            tails += signatures[owner][_SIGNATURE_SIZE:]
        heads += head
    return heads + tails
