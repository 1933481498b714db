"""Loopback stand-ins for the alert vendors. Each refuses what its vendor's contract refuses."""

import base64
import re
from urllib.parse import parse_qs

import pytest
from aiohttp import web
from standardwebhooks.webhooks import Webhook

SECRETS = {
    "TELEGRAM_TOKEN": "12345:telegram-secret",
    "TWILIO_SID": "AC0123456789abcdef",
    "TWILIO_TOKEN": "twilio-auth-secret",
    "ROUTING_KEY": "r" * 32,
    "GENIE_KEY": "opsgenie-secret",
    "HOOK_SECRET": "whsec_" + base64.b64encode(b"a webhook secret of 24+ bytes").decode(),
}
PATHS = {
    "slack": "/services/T1/B1/slack-secret",
    "discord": "/api/webhooks/1/discord-secret",
    "telegram": f"/bot{SECRETS['TELEGRAM_TOKEN']}/sendMessage",
    "twilio": f"/2010-04-01/Accounts/{SECRETS['TWILIO_SID']}/Messages.json",
    "pagerduty": "/v2/enqueue",
    "opsgenie": "/v2/alerts",
    "webhook": "/hooks/webhook-secret",
}


def _units(text):
    return len(text.encode("utf-16-le")) // 2


class Vendors:
    """`shown` holds what people would read, `pinged` whom it would notify, and `open` each pager's incidents."""

    def __init__(self, sink):
        self.shown, self.pinged, self.open = (
            {name: [] for name in PATHS},
            [],
            {"pagerduty": {}, "opsgenie": {}},
        )
        self.variables = SECRETS | {
            f"{name.upper()}_URL": sink.url + PATHS[name] for name in ("slack", "discord", "webhook")
        }
        here, self._sink = {"base_url": sink.url}, sink
        settings = {
            "slack": {"url": "${SLACK_URL}"},
            "discord": {"url": "${DISCORD_URL}"},
            "telegram": {"token": "${TELEGRAM_TOKEN}", "chat_id": -100, **here},
            "twilio": {
                "account_sid": "${TWILIO_SID}",
                "auth_token": "${TWILIO_TOKEN}",
                "from": "+15550001",
                "to": "+15550002",
                **here,
            },
            "pagerduty": {"routing_key": "${ROUTING_KEY}", **here},
            "opsgenie": {"api_key": "${GENIE_KEY}", **here},
            "webhook": {"url": "${WEBHOOK_URL}", "secret": "${HOOK_SECRET}"},
        }
        self.project = {"notifications": {"channels": {name: {name: own} for name, own in settings.items()}}}
        for name, path in PATHS.items():
            sink.handlers[path] = self._enforcing(name, getattr(self, f"_{name}"))

    def _enforcing(self, name, read):
        async def handler(request):
            try:
                assert request.method == "POST"
                text, status = read(request)
            except (AssertionError, KeyError, ValueError):
                return web.Response(status=400)
            self.shown[name].append(text)
            return web.Response(status=status)

        return handler

    def _slack(self, request):
        body = request.json
        assert 0 < len(body["text"]) <= 4000 and "link_names" not in body and body.get("parse") != "full"
        self.pinged += re.findall(r"<[!@].*?>", body["text"])
        return body["text"], 200

    def _discord(self, request):
        body = request.json
        assert (
            0 < _units(body["content"]) <= 2000
            and request.headers["User-Agent"].startswith("DiscordBot (")
            and "wait=true" in request.target
        )
        if body.get("allowed_mentions") != {"parse": []}:
            self.pinged += re.findall(r"@\w+", body["content"])
        return body["content"], 200

    def _telegram(self, request):
        body = request.json
        assert body["chat_id"] == "-100" and 0 < _units(body["text"]) <= 4096 and "parse_mode" not in body
        (block,) = body.get("entities") or [{"type": "pre", "offset": 0, "length": 0}]
        assert (block["type"], block["offset"]) == ("pre", 0)
        self.pinged += re.findall(
            r"@\w+", body["text"].encode("utf-16-le")[2 * block["length"] :].decode("utf-16-le")
        )
        return body["text"], 200

    def _twilio(self, request):
        form = {name: value for name, (value,) in parse_qs(request.body.decode()).items()}
        credentials = base64.b64decode(request.headers["Authorization"].removeprefix("Basic ")).decode()
        assert (
            credentials == f"{SECRETS['TWILIO_SID']}:{SECRETS['TWILIO_TOKEN']}"
            and "urlencoded" in request.headers["Content-Type"]
        )
        assert (form["From"], form["To"]) == ("+15550001", "+15550002") and len(form["Body"]) <= 1600
        return form["Body"], 201

    def _pagerduty(self, request):
        body = request.json
        assert body["routing_key"] == SECRETS["ROUTING_KEY"] and len(body["dedup_key"]) <= 255
        if body["event_action"] == "resolve":
            return self.open["pagerduty"].pop(body["dedup_key"]), 202
        payload = body["payload"]
        assert (
            len(payload["summary"]) <= 1024
            and payload["source"]
            and payload["severity"] in ("critical", "error", "warning", "info")
        )
        self.open["pagerduty"][body["dedup_key"]] = payload["severity"]
        return payload["summary"], 202

    def _opsgenie(self, request):
        body = request.json
        assert request.headers["Authorization"] == f"GenieKey {SECRETS['GENIE_KEY']}"
        assert (
            len(body["message"]) <= 130 and len(body["description"]) <= 15_000 and "<" not in body["message"]
        )
        self.open["opsgenie"][body["alias"]] = body["priority"]

        def close(closing):
            assert (
                closing.target.endswith("?identifierType=alias")
                and closing.headers["Authorization"] == request.headers["Authorization"]
            )
            return self.open["opsgenie"].pop(body["alias"]), 202

        self._sink.handlers[f"/v2/alerts/{body['alias']}/close"] = self._enforcing("opsgenie", close)
        return body["message"], 202

    def _webhook(self, request):
        body = Webhook(SECRETS["HOOK_SECRET"]).verify(request.body, dict(request.headers))
        assert list(body) == ["kind", "subject", "state", "severity", "message"]
        return body["message"], 204


@pytest.fixture
def vendors(rig, sink):
    vendors = Vendors(sink)
    rig.variables |= vendors.variables
    return vendors
