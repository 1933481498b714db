"""An SMS through Twilio."""

from base64 import b64encode
from urllib.parse import quote, urlencode

from rflow_channels.alert import Alert, Request, Settings, endpoint, fit


def build(settings: Settings, alert: Alert) -> Request:
    account = settings["account_sid"]
    sender = settings["from_"]
    form = {
        "To": settings["to"],
        "MessagingServiceSid" if sender.startswith("MG") else "From": sender,
        "Body": fit(alert.text, 1600),
    }
    credentials = b64encode(f"{account}:{settings['auth_token']}".encode()).decode()
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Authorization": f"Basic {credentials}"}
    path = f"/2010-04-01/Accounts/{quote(account, safe='')}/Messages.json"
    return Request(endpoint(settings, "https://api.twilio.com", path), urlencode(form).encode(), headers)
