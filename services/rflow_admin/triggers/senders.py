"""How each kind of sender proves a webhook, and what it calls the delivery."""

import base64
import hmac
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from standardwebhooks import WebhookVerificationError

from rflow_admin.problems import ApiError, Code
from rflow_admin.triggers.deliveries import Delivery
from rflow_project.triggers.webhook import WebhookTrigger
from rflow_values import exact_json
from rflow_values.errors import BadValue
from rflow_values.signing import standard_signer

_TOLERANCE = 300
_FIRST_IN_MILLISECONDS = 10**11

_Headers = Mapping[str, str]


@dataclass(frozen=True)
class Sender:
    proof_headers: Sequence[str]  # the first that a request has is checked, and none is stored
    # It is given the secret, the proof, the headers and the body.
    proves: Callable[[str, str, _Headers, bytes], bool]
    delivery_id: Callable[[Mapping[str, Any]], Any]  # from the trigger
    signs_id: bool = False  # its own id stands in the body, and the rest of that may change between tries
    # Its id may change between tries, or is not signed, so the body marks a repeat too.
    repeats_body: bool = False


def _same(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode("latin-1"), expected.encode())


def _signs(secret: str, proof: str, prefix: str, body: bytes) -> bool:
    return _same(
        proof.strip().lower(), hmac.digest(secret.encode(), prefix.encode("latin-1") + body, "sha256").hex()
    )


def _check_age(timestamp: str) -> bool:
    """True, or raises unless the signed time is near ours."""
    with suppress(ValueError):
        moment = int(timestamp)
        seconds = moment // 1000 if moment > _FIRST_IN_MILLISECONDS else moment
        if abs(int(time.time()) - seconds) <= _TOLERANCE:
            return True
    raise ApiError(
        Code.UNAUTHORIZED, "the signature's timestamp is more than 5 minutes from this server's time"
    )


def _standard_prefix(headers: _Headers) -> str:
    """The prefix of all three headers, svix or webhook. If they were mixed, an unsigned id could replace the signed."""
    return "svix" if "svix-id" in headers and "webhook-id" not in headers else "webhook"


def _standard(secret: str, proof: str, headers: _Headers, body: bytes) -> bool:
    prefix = _standard_prefix(headers)
    signed = {f"webhook-{name}": headers.get(f"{prefix}-{name}", "") for name in ("id", "timestamp")}
    try:
        standard_signer(secret).verify(body, {**signed, "webhook-signature": proof}, json_parse=False)
    except WebhookVerificationError as error:
        raise ApiError(Code.UNAUTHORIZED, str(error).lower()) from None
    except ValueError:  # the library reads the body as UTF-8, and the proof as base64
        return False
    return True


def _bearer(secret: str, proof: str, headers: _Headers, body: bytes) -> bool:
    return _same(proof[7:].strip() if proof.lower().startswith("bearer ") else proof, secret)


def _hmac_sha256(secret: str, proof: str, headers: _Headers, body: bytes) -> bool:
    digest = hmac.digest(secret.encode(), body, "sha256")
    offered = proof.removeprefix("sha256=")
    return _same(offered.lower(), digest.hex()) or _same(offered, base64.b64encode(digest).decode())


def _stripe(secret: str, proof: str, headers: _Headers, body: bytes) -> bool:
    parts = [part.strip().partition("=") for part in proof.split(",")]
    timestamp = next((value for name, _, value in parts if name == "t"), "")
    is_signed = any(
        name == "v1" and _signs(secret, value, f"{timestamp}.", body) for name, _, value in parts[:20]
    )
    return is_signed and _check_age(timestamp)


def _slack(secret: str, proof: str, headers: _Headers, body: bytes) -> bool:
    timestamp = headers.get("x-slack-request-timestamp", "")
    return _signs(secret, proof.removeprefix("v0="), f"v0:{timestamp}:", body) and _check_age(timestamp)


def _quicknode(secret: str, proof: str, headers: _Headers, body: bytes) -> bool:
    timestamp = headers.get("x-qn-timestamp", "")
    return _signs(secret, proof, headers.get("x-qn-nonce", "") + timestamp, body) and _check_age(timestamp)


def _field(document: Any, name: str) -> Any:
    return document.get(name) if isinstance(document, dict) else None


def _key_header(trigger: Mapping[str, Any], name: str = "webhook-id") -> str:
    headers: _Headers = trigger["headers"]
    return headers.get(name) or headers.get("idempotency-key", "").strip('"')


def _slack_id(trigger: Mapping[str, Any]) -> Any:
    """Slack's id of the delivery: an event's event_id, or the trigger_id of a command or of a click's `payload`."""
    form = trigger.get("form")
    with suppress(BadValue):
        if isinstance(payload := _field(form, "payload"), str):
            form = exact_json.loads_untrusted(payload)
    return _field(trigger["body"], "event_id") or _field(form, "trigger_id")


_SENDERS = {
    "standard": Sender(
        ["webhook-signature", "svix-signature"],
        _standard,
        lambda trigger: _key_header(trigger, f"{_standard_prefix(trigger['headers'])}-id"),
    ),
    "bearer": Sender(["authorization"], _bearer, _key_header),
    "hmac_sha256": Sender(["x-signature"], _hmac_sha256, _key_header),
    "stripe": Sender(
        ["stripe-signature"], _stripe, lambda trigger: _field(trigger["body"], "id"), signs_id=True
    ),
    "slack": Sender(["x-slack-signature"], _slack, _slack_id, signs_id=True),
    "alchemy": Sender(
        ["x-alchemy-signature"], _hmac_sha256, lambda trigger: _field(trigger["body"], "id"), signs_id=True
    ),
    "github": Sender(
        ["x-hub-signature-256", "x-hub-signature"],
        _hmac_sha256,
        lambda trigger: trigger["headers"].get("x-github-delivery"),
        repeats_body=True,
    ),
    "quicknode": Sender(
        ["x-qn-signature"],
        _quicknode,
        lambda trigger: trigger["headers"].get("x-qn-nonce"),
        repeats_body=True,
    ),
}


def sender_of(hook: WebhookTrigger) -> Sender:
    return _SENDERS[hook.scheme]


def proof_headers(hook: WebhookTrigger) -> list[str]:
    """The headers that may carry the token or the signature."""
    return [*([hook.header.lower()] if hook.header else ()), *sender_of(hook).proof_headers]


def verify(hook: WebhookTrigger, secrets: Sequence[str], delivery: Delivery) -> None:
    """Raises unless the request proves that its sender has one of the secrets.

    Some senders sign a compressed body as it is sent, and some as it expands.
    """
    names = proof_headers(hook)[: 1 if hook.header else None]
    proof = next((delivery.headers[name] for name in names if name in delivery.headers), "")
    refusal = None
    for secret in secrets:
        for body in dict.fromkeys((delivery.body, delivery.sent)):
            try:
                if sender_of(hook).proves(secret, proof, delivery.headers, body):
                    return
            except ApiError as error:
                refusal = refusal or error
    raise refusal or ApiError(Code.UNAUTHORIZED, f"the {names[0]} header is missing or wrong")


def default_key(hook: WebhookTrigger, trigger: Mapping[str, Any], delivery: Delivery) -> Any:
    """What marks a repeat if the file gives no `key`. A known sender's delivery that has no id goes by its body."""
    sender = sender_of(hook)
    own = sender.delivery_id(trigger)
    return f"sha256={delivery.digest}" if not own and (sender.signs_id or sender.repeats_body) else own
