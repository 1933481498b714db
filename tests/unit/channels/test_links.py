import json

from rflow_channels import discord, slack, telegram
from rflow_channels.alert import Alert

LINK = "https://ops_desk.example.com/#/approvals/01a2-b3"
ALERT = Alert(
    "approval", "pay_out", "firing", "warning", f"@ann asks [x](https://a.example/b)\n{LINK}\nthanks", "key"
)


def test_discord_escapes_the_text_and_not_its_links():
    content = json.loads(discord.build({"url": "https://discord.example"}, ALERT).body)["content"]
    assert content == f"\\[warning\\] pay\\_out: @ann asks \\[x\\](https://a.example/b)\n{LINK}\nthanks"


def test_slack_keeps_a_link_whole():
    assert LINK in json.loads(slack.build({"url": "https://slack.example"}, ALERT).body)["text"].split()


def test_telegram_ends_its_quoted_block_before_the_link():
    body = json.loads(telegram.build({"token": "1:a", "chat_id": "1"}, ALERT).body)
    assert body["text"][: body["entities"][0]["length"]] == "[warning] pay_out: @ann"
