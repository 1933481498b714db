"""The Safe Transaction Service, where owners find proposals and leave their signatures. It decides nothing."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import aiohttp
from eth_keys.datatypes import Signature
from eth_keys.exceptions import BadSignature
from eth_utils.exceptions import ValidationError

from rflow_chain.hexes import checksummed, to_bytes, to_hex
from rflow_chain.safes.calls import NOBODY, SafeCall, SafeTransaction
from rflow_values import exact_json
from rflow_values.errors import BadValue, RflowError
from rflow_values.http import connection_failure

_Parsed = TypeVar("_Parsed")
_DEADLINE = aiohttp.ClientTimeout(total=10)
_PAGE = 200  # the most that it gives
_MOST_PAGES = 10
_OUR_NAME = "rflow"
_NOT_FOUND = "the Safe's service answered HTTP 404. Check its URL"


class ServiceUnavailable(RflowError):
    pass


@dataclass(frozen=True, slots=True)
class Listed:
    """Somebody's proposal."""

    nonce: int
    made_by_rflow_as: str | None  # the proposer's address
    origin: str
    call: SafeCall

    def is_of(self, project: str) -> bool:
        """Whether a project of this name has made it, with whatever key."""
        return _mark_of(project) in self.origin


@dataclass(frozen=True, slots=True)
class Progress:
    signatures: dict[str, bytes]  # by owner
    executed_in: str | None


class SafeService:
    def __init__(self, session: aiohttp.ClientSession, url: str, api_key: str | None) -> None:
        self._session = session
        # Safe's own JavaScript kit takes the URL with /api, and its Python library without.
        self._url = f"{url.rstrip('/').removesuffix('/api')}/api/v2"
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}

    async def listed_from(self, safe: str, nonce: int) -> list[Listed]:
        """The proposals at this nonce and above, executed or not."""
        found: list[Listed] = []
        for page in range(_MOST_PAGES):
            query = {"nonce__gte": nonce, "ordering": "nonce", "limit": _PAGE, "offset": page * _PAGE}
            part = await self._get(f"safes/{safe}/multisig-transactions/", query, _listed)
            if part is None:
                raise ServiceUnavailable(_NOT_FOUND)
            found += part
            if len(part) < _PAGE:
                break
        return found

    async def has_delegate(self, safe: str, address: str) -> bool:
        """Whether an owner lets the address propose. A delegation may be for one Safe, or for all of the owner's."""
        safes = await self._get(
            "delegates/", {"delegate": address}, lambda page: [each["safe"] for each in page["results"]]
        )
        if safes is None:
            raise ServiceUnavailable(_NOT_FOUND)
        return any(each in (safe, None) for each in safes)

    async def progress_of(self, proposal: SafeTransaction) -> Progress | None:
        """How far the proposal has come, or None if the service does not have it."""
        path = f"multisig-transactions/{proposal.hash}/"
        return await self._get(path, {}, lambda found: _progress(proposal, found))

    async def post(self, proposal: SafeTransaction, proposer: str, signature: bytes, project: str) -> None:
        """Posting one again changes nothing."""
        call = proposal.call
        body = {
            "to": call.to,
            "value": str(call.value),
            "data": to_hex(call.data) if call.data else None,
            "operation": int(call.is_delegated),
            **dict.fromkeys(("safeTxGas", "baseGas", "gasPrice"), "0"),
            **dict.fromkeys(("gasToken", "refundReceiver"), NOBODY),
            "nonce": str(proposal.nonce),
            "contractTransactionHash": proposal.hash,
            "sender": proposer,
            "signature": to_hex(signature),
            "origin": json.dumps({"name": _OUR_NAME, "project": _mark_of(project)}),
        }
        status, text = await self._request("POST", f"safes/{proposal.safe}/multisig-transactions/", json=body)
        if status not in (200, 201):
            raise _refusal(status, text)

    async def _get(
        self, path: str, query: Mapping[str, object], parse: Callable[[Any], _Parsed]
    ) -> _Parsed | None:
        status, text = await self._request("GET", path, params=query)
        if status == 404:
            return None
        if status != 200:
            raise _refusal(status, text)
        try:
            return parse(json.loads(text))
        except (KeyError, TypeError, ValueError, AttributeError, BadValue):
            raise ServiceUnavailable("what answers at the Safe's service URL is not that service") from None

    async def _request(self, method: str, path: str, **options: Any) -> tuple[int, str]:
        url = f"{self._url}/{path}"
        try:
            async with self._session.request(
                method, url, headers=self._headers, timeout=_DEADLINE, allow_redirects=False, **options
            ) as reply:
                return reply.status, await reply.text(errors="replace")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise ServiceUnavailable(
                f"cannot reach the Safe's service: {connection_failure(error)}"
            ) from None


def _mark_of(project: str) -> str:
    """A digest, since anybody can read a proposal's origin."""
    return exact_json.digest([_OUR_NAME, project])


def _refusal(status: int, text: str) -> ServiceUnavailable:
    said = {400: f": {text}", 401: ". Check api_key", 403: ". Check api_key", 422: f": {text}"}.get(
        status, ""
    )
    return ServiceUnavailable(f"the Safe's service answered HTTP {status}{said}")


def _listed(page: Any) -> list[Listed]:
    def maker(found: Any) -> str | None:
        is_ours = json.dumps(_OUR_NAME) in (found.get("origin") or "")
        return (found.get("proposedByDelegate") or found.get("proposer")) if is_ours else None

    def call(found: Any) -> SafeCall:
        data = to_bytes(found["data"] or "0x")
        return SafeCall(checksummed(found["to"]), int(found["value"]), data, bool(found["operation"]))

    return [
        Listed(int(found["nonce"]), maker(found), found.get("origin") or "", call(found))
        for found in page["results"]
    ]


def _progress(proposal: SafeTransaction, found: Any) -> Progress:
    given = {
        checksummed(each["owner"]): to_bytes(each["signature"] or "0x") for each in found["confirmations"]
    }
    signatures = {owner: each for owner, each in given.items() if _is_by(owner, each, proposal)}
    return Progress(signatures, found.get("transactionHash"))


def _is_by(owner: str, signature: bytes, proposal: SafeTransaction) -> bool:
    """Whether the signature can be the owner's. One bad one would make every execution revert."""
    if len(signature) < 65:
        return False
    v = signature[64]
    if v in (0, 1):  # a contract's, or an approval on the chain. Only the Safe can check those
        return signature[12:32] == to_bytes(owner)
    # A wallet that can only sign messages adds 4.
    signed = proposal.payload if v < 31 else b"\x19Ethereum Signed Message:\n32" + to_bytes(proposal.hash)
    with suppress(BadSignature, ValidationError, ValueError):
        key = Signature(signature[:64] + bytes([v - (27 if v < 31 else 31)])).recover_public_key_from_msg(
            signed
        )
        return key.to_checksum_address() == owner
    return False
