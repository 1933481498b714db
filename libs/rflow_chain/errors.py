"""What can go wrong between rflow and a node."""

from typing import Any

from rflow_chain.hexes import is_hex, to_bytes
from rflow_values.errors import RflowError

_REVERT_PHRASES = (
    *("revert", "invalid opcode", "invalid jump", "invalidfeopcode", "invalidjump", "opcodenotfound"),
    *("out of gas", "outofgas", "gas required exceeds", "intrinsic gas too low"),
)
_NO_FUNDS_PHRASES = ("insufficient funds", "insufficientfunds", "outoffunds", "insufficient balance")


class ChainError(RflowError):
    """The node gave no usable answer. Nothing is known, so the only safe course is to ask again."""


class RpcUnreachable(ChainError):
    pass


class WrongChain(ChainError):
    pass


class NodeError(ChainError):
    """The node answered a request with an error."""

    def __init__(self, network: str, method: str, error: Any) -> None:
        fields = error if isinstance(error, dict) else {"message": error}
        self.reply = str(fields.get("message"))
        self._code, self._data = fields.get("code"), fields.get("data")
        super().__init__(f"network {network}: the node refused {method}: {self.reply}")

    @property
    def is_revert(self) -> bool:
        """Check this first: a revert reason can hold any of the phrases that other errors use."""
        text = f"{self.reply} {self._data}".lower()
        return self._code == 3 or any(phrase in text for phrase in _REVERT_PHRASES)

    @property
    def lacks_funds(self) -> bool:
        return not self.is_revert and any(phrase in self.reply.lower() for phrase in _NO_FUNDS_PHRASES)

    @property
    def revert_data(self) -> bytes:
        data = self._data.get("data") if isinstance(self._data, dict) else self._data
        text = str(data).removeprefix("Reverted ")
        return to_bytes(text) if is_hex(text) and len(text) % 2 == 0 else b""
