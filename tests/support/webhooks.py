"""A workflow that a webhook starts, and signed deliveries for it."""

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
