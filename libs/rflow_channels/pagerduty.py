"""PagerDuty's Events API v2."""

from typing import Any

from rflow_channels.alert import Alert, Request, Settings, endpoint, fit


def build(settings: Settings, alert: Alert) -> Request:
    body: dict[str, Any] = {
        "routing_key": settings["routing_key"],
        "dedup_key": alert.key,
        "event_action": "resolve",
    }
    if alert.state == "firing":
        payload = {
            "summary": fit(f"{alert.subject}: {alert.message}", 1024),
            "source": "rflow",
            "severity": alert.severity,
            "component": alert.subject,
            "class": alert.kind,
        }
        body |= {"event_action": "trigger", "payload": payload}
    return Request.of_json(endpoint(settings, "https://events.pagerduty.com", "/v2/enqueue"), body)
