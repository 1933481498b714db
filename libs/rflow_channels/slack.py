"""A Slack incoming webhook."""

import html

from rflow_channels.alert import Alert, Request, Settings, fit


def build(settings: Settings, alert: Alert) -> Request:
    # Every mention and link is written in angle brackets. Past 4,000 characters Slack splits a message.
    text = fit(alert.text, 4000, lambda char: html.escape(char, quote=False))
    return Request.of_json(settings["url"], {"text": text, "mrkdwn": False})
