"""A key in Web3Signer. Its REST route signs any chain's payload, where its JSON-RPC ignores `chainId`."""

import json
from typing import Any, Self

import aiohttp
from eth_keys.datatypes import PublicKey, Signature
from eth_utils.exceptions import ValidationError

from rflow_chain.hexes import to_bytes, to_hex
from rflow_chain.signers.base import Signer, SignerUnavailable
from rflow_values.http import connection_failure

_DEADLINE = aiohttp.ClientTimeout(total=10)


class Web3Signer(Signer):
    def __init__(self, session: aiohttp.ClientSession, url: str) -> None:
        self._session = session
        self._url = f"{url.rstrip('/')}/api/v1/eth1"
        self._public_key = ""

    @classmethod
    async def connect(cls, session: aiohttp.ClientSession, url: str, address: str | None) -> Self:
        signer = cls(session, url)
        try:
            listed = json.loads(await signer._request("GET", "publicKeys"))
            keys = {str(PublicKey(to_bytes(key)[-64:]).to_checksum_address()): key for key in listed}
        except (ValueError, TypeError, ValidationError):
            raise SignerUnavailable("what answers at the URL is not Web3Signer") from None
        signer.address = address or (next(iter(keys)) if len(keys) == 1 else "")
        if signer.address not in keys:
            raise SignerUnavailable(
                f"set address to one of Web3Signer's keys: {', '.join(keys) or 'it has none'}"
            )
        signer._public_key = keys[signer.address]
        return signer

    async def sign_payload(self, payload: bytes) -> Signature:
        reply = await self._request("POST", f"sign/{self._public_key}", json={"data": to_hex(payload)})
        signature = to_bytes(reply.strip().strip('"'))
        return self.complete(payload, int.from_bytes(signature[:32]), int.from_bytes(signature[32:64]))

    async def _request(self, method: str, path: str, **options: Any) -> str:
        try:
            async with self._session.request(
                method, f"{self._url}/{path}", timeout=_DEADLINE, allow_redirects=False, **options
            ) as reply:
                if reply.status != 200:
                    raise SignerUnavailable(f"Web3Signer answered HTTP {reply.status}")
                return await reply.text(errors="replace")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise SignerUnavailable(f"cannot reach Web3Signer: {connection_failure(error)}") from None
