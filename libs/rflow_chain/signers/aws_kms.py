"""A key in AWS KMS. Credentials come from boto3's usual places."""

import asyncio
from collections.abc import Callable
from typing import Any, Self

from eth_keys.datatypes import PublicKey, Signature
from eth_utils.crypto import keccak

from rflow_chain.signers.base import Signer, SignerUnavailable

try:
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError
    from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
except ImportError:
    raise SignerUnavailable("aws_kms needs the aws extra: install rflow as `.[aws]`") from None

_LIMITS = Config(connect_timeout=5, read_timeout=10, retries={"mode": "standard", "max_attempts": 3})


class KmsSigner(Signer):
    def __init__(self, key_id: str, client: Any) -> None:
        self._key_id = key_id
        self._client = client

    @classmethod
    async def connect(cls, key_id: str, region: str | None, endpoint_url: str | None) -> Self:
        def client() -> Any:
            return boto3.Session().client(
                "kms", region_name=region, endpoint_url=endpoint_url, config=_LIMITS
            )

        signer = cls(key_id, await _in_thread(client))
        key = await _in_thread(signer._client.get_public_key, KeyId=key_id)
        if key.get("KeySpec", key.get("CustomerMasterKeySpec")) != "ECC_SECG_P256K1":
            raise SignerUnavailable("the KMS key's spec must be ECC_SECG_P256K1")
        # The DER ends in X and Y.
        signer.address = str(PublicKey(key["PublicKey"][-64:]).to_checksum_address())
        return signer

    async def sign_payload(self, payload: bytes) -> Signature:
        digest = {"Message": keccak(payload), "MessageType": "DIGEST", "SigningAlgorithm": "ECDSA_SHA_256"}
        reply = await _in_thread(self._client.sign, KeyId=self._key_id, **digest)
        return self.complete(payload, *decode_dss_signature(reply["Signature"]))


async def _in_thread(call: Callable[..., Any], **arguments: Any) -> Any:
    try:
        return await asyncio.to_thread(call, **arguments)
    except (BotoCoreError, ClientError) as error:
        raise SignerUnavailable(f"AWS KMS: {error}") from None
