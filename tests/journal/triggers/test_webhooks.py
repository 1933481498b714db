import asyncio
import hashlib
import hmac
import json
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from standardwebhooks.webhooks import Webhook

from tests.support.chain import ALICE
from tests.support.projects import manual

SECRET = "whsec_" + "c2VjcmV0" * 4
PAY = "{id: pay, send_transaction: {network: main, signer: hot, contract: Token, function: transfer, args: ['${{ trigger.body.to }}', '${{ trigger.body.amount }}']}}"
BODY = json.dumps({"id": 7, "to": ALICE, "amount": str(2**70)}).encode()


@pytest.fixture
async def hook(rig):
    rig.variables["HOOK"] = SECRET

    async def post(body=BODY, **headers):
        return await sender.post(
            f"{rig.urls['admin']}/hooks/job",
            content=body,
            headers={k.replace("_", "-"): v for k, v in headers.items()},
        )

    async with httpx.AsyncClient(verify=False, timeout=60) as sender:
        yield post


def hooked(options="", steps=PAY):
    return manual(steps, trigger=f"{{webhook: {{secret: '${{HOOK}}', {options}}}}}")


def signed(body=BODY, id="msg_1", age=0):
    at = datetime.now(UTC) - timedelta(seconds=age)
    return {
        "webhook_id": id,
        "webhook_timestamp": str(int(at.timestamp())),
        "webhook_signature": Webhook(SECRET).sign(id, at, body),
    }


async def test_twenty_copies_at_once_make_one_run_and_one_payment(rig, chain, hook):
    await rig.run(hooked())
    replies = await asyncio.gather(*(hook(**signed()) for _ in range(20)))
    assert {reply.status_code for reply in replies} == {202}
    assert sorted(reply.json()["duplicate"] for reply in replies) == [False] + [True] * 19
    assert {run_id for reply in replies for run_id in reply.json()["run_ids"]} == set(
        await rig.runs_in("completed")
    )
    assert chain.payments() == [(ALICE, 2**70)]
    other = BODY.replace(b"7", b"8", 1)
    assert (await hook(other, **signed(other))).json()["code"] == "KEY_CONFLICT"


async def test_a_bad_signature_or_an_oversized_body_makes_no_run(rig, hook):
    async def in_chunks():
        for _ in range(11):
            yield b" " * 100_000

    await rig.run(hooked())
    huge, deep = b" " * 1_000_001, b"[" * 5000
    replies = [
        await hook(),
        await hook(BODY + b" ", **signed()),
        await hook(**signed(age=3600)),
        await hook(huge, **signed(huge)),
        await hook(in_chunks(), **signed()),
        await hook(deep, content_type="application/json", **signed(deep)),
    ]
    assert [reply.status_code for reply in replies] == [401, 401, 401, 413, 413, 400]
    assert await rig.statuses() == []


async def test_a_bearer_webhook_that_sends_needs_a_key_and_stores_no_secret(rig, hook):
    await rig.run(hooked("scheme: bearer"))
    bearer = {"authorization": f"Bearer {SECRET}"}
    assert (await hook(authorization="Bearer wrong", idempotency_key="a")).status_code == 401
    assert (await hook(**bearer)).json()["code"] == "KEY_REQUIRED"
    replies = [await hook(**bearer, idempotency_key=key) for key in ("a", '"a"', "a#b", "a" * 5000)]
    assert [reply.json()["duplicate"] for reply in replies] == [False, True, False, False]
    assert SECRET not in str(await rig.dump())


async def test_an_hmac_webhook_with_its_own_header_and_key(rig, hook):
    await rig.run(hooked("scheme: hmac_sha256, header: X-Hub-Signature-256, key: '${{ trigger.body.id }}'"))

    def proof(body):
        return {
            "x_hub_signature_256": "sha256=" + hmac.new(SECRET.encode(), body, hashlib.sha256).hexdigest()
        }

    assert (await hook(**proof(b"other"))).status_code == 401
    assert [(await hook(**proof(BODY), webhook_id=id)).json()["duplicate"] for id in "ab"] == [False, True]
    assert (await hook(b"{}", **proof(b"{}"))).json()["code"] == "KEY_REQUIRED"


async def test_a_paused_workflow_asks_the_sender_to_come_back(rig, hook):
    await rig.run(hooked())
    await rig.change("workflows/job/pause")
    reply = await hook(**signed())
    assert (reply.status_code, reply.headers["Retry-After"], await rig.statuses()) == (503, "30", [])


async def test_a_manual_trigger_that_sends_needs_a_key_and_keeps_every_digit(rig, chain):
    await rig.run(manual("{id: pay, send_transaction: <PAY_INPUT>}"))
    assert await rig.refusal("workflows/job/trigger") == "KEY_REQUIRED"
    command = [
        "rflowctl",
        "workflow",
        "trigger",
        "job",
        "--key",
        "k",
        "--input",
        '{"amount": 1.000000000000000001e18}',
    ]
    assert [(await rig.command(*command, *flag)).returncode for flag in ([], ["--yes"], ["--yes"])] == [
        1,
        0,
        0,
    ]
    await rig.runs_in("completed")
    assert (chain.payments(), await rig.statuses()) == ([(ALICE, 10**18 + 1)], ["completed"])
    assert await rig.refusal("workflows/job/trigger", key="k", input={"amount": 2}) == "KEY_CONFLICT"
