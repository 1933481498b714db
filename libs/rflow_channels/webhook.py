"""A JSON POST, signed as Standard Webhooks describes."""

import json
from datetime import UTC, datetime

from rflow_channels.alert import Alert, Request, Settings
from rflow_values.signing import standard_signer


def build(settings: Settings, alert: Alert) -> Request:
    body = json.dumps(
        {name: getattr(alert, name) for name in ("kind", "subject", "state", "severity", "message")}
    )
    message_id = f"{alert.key}-{alert.state}"
    now = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
    }
    if "secret" in settings:
        headers["webhook-signature"] = standard_signer(settings["secret"]).sign(message_id, now, body)
    return Request(settings["url"], body.encode(), headers)
