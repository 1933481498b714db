"""A Discord webhook."""

from yarl import URL

from rflow_channels.alert import Alert, Request, Settings, fit

_MARKDOWN = frozenset("\\*_~`|[]<>#")
_NO_PREVIEWS = 4


def build(settings: Settings, alert: Alert) -> Request:
    content = fit(
        alert.text, 2000, lambda char: f"\\{char}" if char in _MARKDOWN else char, spares_links=True
    )
    body = {"content": content, "allowed_mentions": {"parse": []}, "flags": _NO_PREVIEWS}
    # Without wait, Discord answers 204 even for a message that it did not save.
    url = str(URL(settings["url"]).update_query(wait="true"))
    return Request.of_json(url, body, {"User-Agent": "DiscordBot (rflow, 1)"})
