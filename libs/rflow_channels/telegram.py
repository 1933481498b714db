"""A Telegram bot."""

import re
from typing import Any
from urllib.parse import quote

from rflow_channels.alert import Alert, Request, Settings, endpoint, fit


def build(settings: Settings, alert: Alert) -> Request:
    text = fit(alert.text, 4096)
    body: dict[str, Any] = {
        "chat_id": settings["chat_id"],
        "text": text,
        "link_preview_options": {"is_disabled": True},
    }
    if "@" in text:  # even in plain text @name is a mention, but not inside a code block
        # The block ends with the last such word, so that a link after it can still be followed.
        quoted = re.sub(r"(?s)(.*@\S*).*", r"\1", text)
        body["entities"] = [{"type": "pre", "offset": 0, "length": len(quoted.encode("utf-16-le")) // 2}]
    path = f"/bot{quote(settings['token'], safe=':')}/sendMessage"
    return Request.of_json(endpoint(settings, "https://api.telegram.org", path), body)
