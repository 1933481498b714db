"""Webhooks as real senders make them. Each is signed by its sender's library where it has one."""

import gzip
import hmac
import json
import time
from datetime import UTC, datetime

import pytest

from tests.support.projects import manual
from tests.support.webhooks import SECRET, hooked, signed

NOTE = "{id: note, set: {}}"


def _hex(text):
    return hmac.digest(SECRET.encode(), text, "sha256").hex()


def stripe(body, at, try_number):
    from stripe import WebhookSignature

    return {
        "stripe_signature": f"t={at},v1={'0' * 64},v1={WebhookSignature._compute_signature(f'{at}.{body.decode()}', SECRET)}"
    }


def slack(body, at, try_number):
    from slack_sdk.signature import SignatureVerifier

    signature = SignatureVerifier(SECRET).generate_signature(timestamp=str(at), body=body)
    return {"x_slack_signature": signature, "x_slack_request_timestamp": str(at)}


def standard(body, at, try_number):
    from svix.webhooks import Webhook

    name = f"msg_{json.loads(body)['id']}"
    signature = Webhook(SECRET).sign(name, datetime.fromtimestamp(at, UTC), body.decode())
    return {"svix_id": name, "svix_timestamp": str(at), "svix_signature": signature}


def github(body, at, try_number):
    return {"x_hub_signature_256": f"sha256={_hex(body)}", "x_github_delivery": f"guid-{try_number}"}


def alchemy(body, at, try_number):
    return {"x_alchemy_signature": _hex(body)}


def quicknode(body, at, try_number):
    nonce = f"nonce-{try_number}"
    return {
        "x_qn_nonce": nonce,
        "x_qn_timestamp": str(at),
        "x_qn_signature": _hex(f"{nonce}{at}".encode() + body),
    }


@pytest.fixture
async def serve(rig, hook):
    async def serve(options, steps=NOTE):
        await rig.apply(hooked(options, steps))
        if "admin" not in rig.services:
            await rig.start("admin")

    return serve


def event(name, **more):
    return json.dumps({"id": name, "event_id": name, **more}).encode()


async def test_each_sender_gets_in_once_for_each_delivery_and_only_with_a_fresh_signature(rig, hook, serve):
    for sender in (stripe, slack, standard, github, alchemy, quicknode):
        await serve(f"scheme: {sender.__name__}")
        now = int(time.time())
        first = event(f"{sender.__name__}_1")
        again = (
            event(f"{sender.__name__}_1", pending_webhooks=2) if sender in (stripe, slack, alchemy) else first
        )
        second = event(f"{sender.__name__}_2")
        replies = [
            await hook(first, **sender(first, now - 200, 1)),
            await hook(again, **sender(again, now, 2), idempotency_key="unsigned"),
            await hook(gzip.compress(second), **sender(second, now, 3), content_encoding="gzip"),
        ]
        assert [(reply.status_code, reply.json().get("duplicate")) for reply in replies] == [
            (202, False),
            (202, True),
            (202, False),
        ], sender
        assert (await hook(second, **sender(first, now, 4))).status_code == 401
        assert (await hook(second)).status_code == 401
        for late in (now - 310, now + 310) if sender not in (github, alchemy) else ():
            assert (await hook(second, **sender(second, late, 5))).status_code == 401
    assert len(await rig.statuses()) == 12
    assert "signature" not in "".join((await rig.dump())["workflow_runs"])


async def test_githubs_published_example_and_a_list_of_secrets(rig, hook):
    rig.variables["OLD"] = "It's a Secret to Everybody"
    await rig.apply(manual(NOTE, trigger="{webhook: {scheme: github, secret: ['${HOOK}', '${OLD}']}}"))
    await rig.start("admin")
    example = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert (
        await hook(b"Hello, World!", x_hub_signature_256=example, x_github_delivery="guid-1")
    ).status_code == 202
    assert (await hook(b"other", **github(b"other", 0, 1))).status_code == 409
    assert (await hook(b"other", **github(b"other", 0, 2))).status_code == 202


async def test_an_unsigned_id_beside_svixs_does_not_make_a_second_run(rig, hook, serve):
    await serve("header: svix-signature")
    headers = standard(event("a"), int(time.time()), 1)
    assert (await hook(event("a"), **headers)).status_code == 202
    assert (await hook(event("a"), **headers, webhook_id="another")).status_code == 401


async def test_slacks_check_is_answered_and_its_forms_are_read(rig, hook, serve):
    await serve("scheme: slack", "{id: note, set: {action: '${{ from_json(trigger.form.payload).action }}'}}")
    await rig.start("executor")
    now = int(time.time())
    check = b'{"type": "url_verification", "challenge": "3eZbrw1aB"}'
    reply = await hook(check, **slack(check, now, 1))
    assert (reply.status_code, reply.json(), await rig.statuses()) == (200, {"challenge": "3eZbrw1aB"}, [])
    form = b"payload=%7B%22action%22%3A%22opened%22%7D&tag=a&tag=b+c"
    await hook(form, **slack(form, now, 1), content_type="application/x-www-form-urlencoded")
    run = await rig.run_in("completed")
    assert (run["step"]["note"]["output"], run["trigger"]["body"], run["trigger"]["form"]["tag"]) == (
        {"action": "opened"},
        form.decode(),
        ["a", "b c"],
    )


async def test_a_gzip_body_may_be_signed_as_sent_and_is_limited_as_it_expands(rig, hook, serve):
    await serve("scheme: hmac_sha256")
    replies = []
    for body in (gzip.compress(event("a")), gzip.compress(b" " * 1_000_001), gzip.compress(event("a"))[:-9]):
        replies.append(
            await hook(body, x_signature=_hex(body), content_encoding="gzip", content_type="application/json")
        )
    assert [reply.status_code for reply in replies] == [202, 413, 400]
    assert (await rig.run_in("queued"))["trigger"]["body"]["id"] == "a"


async def test_a_delivery_is_still_a_duplicate_after_its_scheme_is_changed_to_its_senders(rig, hook, serve):
    await serve("key: '${{ trigger.body.id }}'")
    body = event("evt_1")
    await hook(body, **signed(body))
    await serve("scheme: stripe")
    assert (await hook(body, **stripe(body, int(time.time()), 1))).json()["duplicate"]


async def test_a_key_that_holds_a_secret_by_chance_is_told_from_its_like_and_known_after_a_rotation(
    rig, hook, monkeypatch
):
    async def run_of(key):
        reply = await hook(json.dumps({"id": key}).encode(), authorization=rig.variables["HOOK"])
        return reply.json()["run_ids"]

    rig.variables["HOOK"] = "qzxw"
    await rig.apply(hooked("scheme: bearer, key: '${{ trigger.body.id }}'", "{id: note, set: {}}"))
    await rig.start("admin")
    first = await run_of("INV-qzxw")
    assert await run_of("INV-QZXW") != first
    assert "qzxw" not in (await rig.api.get("runs")).text.lower()
    await rig.stop("admin")
    rig.variables["HOOK"] = "a-new-secret-0123456"
    monkeypatch.setattr("rflow_runtime.secrets._known", frozenset())
    await rig.start("admin")
    assert await run_of("INV-qzxw") == first
