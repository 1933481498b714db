"""Opsgenie's Alert API, which Jira Service Management also serves."""

import html
from urllib.parse import quote

from rflow_channels.alert import Alert, Request, Settings, endpoint, fit

_PRIORITIES = {"critical": "P1", "error": "P2", "warning": "P3", "info": "P5"}


def build(settings: Settings, alert: Alert) -> Request:
    url = endpoint(settings, "https://api.opsgenie.com", "/v2/alerts")
    headers = {"Authorization": f"GenieKey {settings['api_key']}"}
    if alert.state == "resolved":
        return Request.of_json(
            f"{url}/{quote(alert.key, safe='')}/close?identifierType=alias", {"source": "rflow"}, headers
        )
    body = {
        "message": fit(f"{alert.subject}: {alert.message}", 130, html.escape),
        "description": fit(alert.message, 15_000, html.escape),
        "alias": alert.key,
        "priority": _PRIORITIES[alert.severity],
        "source": "rflow",
    }
    return Request.of_json(url, body, headers)
