import hashlib
import hmac

from tests.support.projects import DECLARED_CHAIN
from tests.support.webhooks import BODY, SECRET, hooked, signed


async def test_a_bad_signature_or_an_oversized_body_makes_no_run(rig, hook):
    async def in_chunks():
        for _ in range(11):
            yield b" " * 100_000

    await rig.apply(DECLARED_CHAIN, hooked())
    await rig.start("admin")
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
    await rig.apply(DECLARED_CHAIN, hooked("scheme: bearer"))
    await rig.start("admin")
    bearer = {"authorization": f"Bearer {SECRET}"}
    assert (await hook(authorization="Bearer wrong", idempotency_key="a")).status_code == 401
    assert (await hook(**bearer)).json()["code"] == "KEY_REQUIRED"
    replies = [await hook(**bearer, idempotency_key=key) for key in ("a", '"a"', "a#b", "a" * 5000)]
    assert [reply.json()["duplicate"] for reply in replies] == [False, True, False, False]
    assert SECRET not in str(await rig.dump())


async def test_an_hmac_webhook_with_its_own_header_and_key(rig, hook):
    await rig.apply(
        DECLARED_CHAIN,
        hooked("scheme: hmac_sha256, header: X-Hub-Signature-256, key: '${{ trigger.body.id }}'"),
    )
    await rig.start("admin")

    def proof(body):
        return {
            "x_hub_signature_256": "sha256=" + hmac.new(SECRET.encode(), body, hashlib.sha256).hexdigest()
        }

    assert (await hook(**proof(b"other"))).status_code == 401
    assert [(await hook(**proof(BODY), webhook_id=id)).json()["duplicate"] for id in "ab"] == [False, True]
    assert (await hook(b"{}", **proof(b"{}"))).json()["code"] == "KEY_REQUIRED"


async def test_a_paused_workflow_asks_the_sender_to_come_back(rig, hook):
    await rig.apply(DECLARED_CHAIN, hooked())
    await rig.start("admin")
    await rig.change("workflows/job/pause")
    reply = await hook(**signed())
    assert (reply.status_code, reply.headers["Retry-After"], await rig.statuses()) == (503, "30", [])
