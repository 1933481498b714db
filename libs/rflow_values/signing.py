"""Standard Webhooks signatures, as callbacks and calls of functions carry them."""

from collections.abc import Mapping
from datetime import UTC, datetime

from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook, WebhookVerificationError

from rflow_values.errors import BadValue


def standard_signer(secret: str) -> Webhook:
    try:
        return Webhook(secret)
    except (ValueError, EmptyWebhookSecretError):
        raise BadValue(
            "a Standard Webhooks secret is whsec_ followed by base64, and this one is not"
        ) from None


def plain_signer(secret: str) -> Webhook:
    """A signer whose secret is any text."""
    return Webhook(secret.strip().encode("utf-8", "surrogateescape"))


def signed_headers(signer: Webhook, message_id: str, body: bytes) -> dict[str, str]:
    now = datetime.now(UTC)
    return {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(message_id, now, body),
    }


def why_unsigned(signer: Webhook, headers: Mapping[str, str], body: bytes) -> str | None:
    """What is wrong with the signature, or None if it is right and fresh."""
    try:
        signer.verify(body, dict(headers), json_parse=False)
    except (WebhookVerificationError, ValueError) as error:
        return str(error).lower()
    return None
