"""Contracts with Disperse's interface, which pay many from one call."""

from collections.abc import Sequence
from contextlib import suppress

from eth_utils.crypto import keccak

from rflow_chain.abi.interface import Interface
from rflow_chain.abi.params import Undecodable, words_of

# disperseToken would first take the sum, so that no log goes from the signer to a payee.
_TOKEN, _COIN = Interface(
    [
        "function disperseTokenSimple(address token, address[] recipients, uint256[] values)",
        "function disperseEther(address[] recipients, uint256[] values)",
    ]
).functions
# Two builds of disperse.app's own contract, which differ only in the compiler's metadata.
PAYS_ALL_OR_REVERTS = {
    "65660051e320731a70b9ddcd5ec9fd4f565cf85e2f6caf0eb71589fb544b9996",
    "c0a38c227d2c70248fc51ed0dd3a72df3adf5b41494c7f3cc19c16c38523244d",
}
MULTICALL3 = "0xcA11bde05977b3631167028862bE2a173976CA11"
_PUSH4 = b"\x63"
_FORWARDERS = [
    _PUSH4 + keccak(text=signature)[:4]
    for signature in (
        "aggregate((address,bytes)[])",
        "tryAggregate(bool,(address,bytes)[])",
        "aggregate3((address,bool,bytes)[])",
        "aggregate3Value((address,bool,uint256,bytes)[])",
        "multiSend(bytes)",
    )
]
OPEN_TO_ALL = "anyone can have it make any call, and so spend an allowance that it has"


def call_data(token: str | None, recipients: Sequence[str], amounts: Sequence[int]) -> bytes:
    """The data that pays each recipient its amount of the token, or of native coin for None."""
    # A batch is encoded several times over, and eth-abi would take a seventh of the executor's time for that.
    first = 32 * (3 if token else 2)
    count = len(recipients)
    lists = words_of([first, first + 32 * (count + 1), count, *recipients, count, *amounts])
    return _TOKEN.selector + words_of([token]) + lists if token else _COIN.selector + lists


def payments_in(data: bytes) -> tuple[str | None, list[tuple[str, int]]] | None:
    """The token, or None for coin, and each recipient with its amount, if the data is a batch's."""
    function = next((each for each in (_TOKEN, _COIN) if data[:4] == each.selector), None)
    with suppress(Undecodable, ValueError):
        if function:
            arguments = function.decode_call(data)
            return arguments.get("token"), list(
                zip(arguments["recipients"], arguments["values"], strict=True)
            )
    return None


def why_unfit(code: bytes, *, for_coin: bool) -> str | None:
    """Why a contract with this code may carry no batch, if that is so."""
    if not code:
        return "there is no contract there"
    if any(selector in code for selector in _FORWARDERS):
        return OPEN_TO_ALL
    if for_coin and keccak(code).hex() not in PAYS_ALL_OR_REVERTS:
        return "coin leaves no log, and its code is not known to pay all or revert"
    return None
