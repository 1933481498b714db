"""The three ways in which a webhook proves who sent it."""

import base64
import hmac
from collections.abc import Callable, Mapping

from standardwebhooks.webhooks import WebhookVerificationError

from rflow_admin.problems import ApiError, Code
from rflow_channels.webhook import standard_signer
from rflow_project.triggers.webhook import WebhookTrigger

_DEFAULT_HEADERS = {"standard": "webhook-signature", "bearer": "authorization", "hmac_sha256": "x-signature"}


def proof_header(trigger: WebhookTrigger) -> str:
    """The header that carries the token or signature."""
    return (trigger.header or _DEFAULT_HEADERS[trigger.scheme]).lower()


def _same(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode("latin-1"), expected.encode())


def _standard(secret: str, proof: str, headers: Mapping[str, str], body: bytes) -> bool:
    try:
        standard_signer(secret).verify(body, {**headers, "webhook-signature": proof}, json_parse=False)
    except WebhookVerificationError as error:
        raise ApiError(Code.UNAUTHORIZED, str(error).lower()) from None
    return True


def _bearer(secret: str, proof: str, headers: Mapping[str, str], body: bytes) -> bool:
    return _same(proof[7:].strip() if proof.lower().startswith("bearer ") else proof, secret)


def _hmac_sha256(secret: str, proof: str, headers: Mapping[str, str], body: bytes) -> bool:
    digest = hmac.digest(secret.encode(), body, "sha256")
    offered = proof.removeprefix("sha256=")
    return _same(offered.lower(), digest.hex()) or _same(offered, base64.b64encode(digest).decode())


_SCHEMES: dict[str, Callable[[str, str, Mapping[str, str], bytes], bool]] = {
    "standard": _standard,
    "bearer": _bearer,
    "hmac_sha256": _hmac_sha256,
}


def verify(trigger: WebhookTrigger, secret: str, headers: Mapping[str, str], body: bytes) -> None:
    """Raises unless the request proves that its sender has the secret."""
    name = proof_header(trigger)
    if not _SCHEMES[trigger.scheme](secret, headers.get(name, ""), headers, body):
        raise ApiError(Code.UNAUTHORIZED, f"the {name} header is missing or wrong")
