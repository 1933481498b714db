"""A rig for the pinned project."""

from contextlib import asynccontextmanager

from tests.support.rig import Rig

SERVICES = ("admin", "indexer", "executor", "monitor")
_HOOK_SECRET = "the-hook-secret"


@asynccontextmanager
async def pinned_rig(folder, database_url, chain, sink):
    """A rig with the variables that the pinned project reads, and no service yet."""
    rig = Rig(folder, database_url, chain, sink)
    rig.variables |= {
        "SINK_URL": sink.url,
        "ALERTS_URL": f"{sink.url}/alerts",
        "HOOK_SECRET": _HOOK_SECRET,
        "EMITTER": chain.emitter.address,
        "TOKEN": chain.token.address,
        "PROTOCOL": chain.protocol.address,
    }
    try:
        yield rig
    finally:
        await rig.close()


async def trigger(rig, workflow, key, **input):
    """The result of a manual trigger: `run_ids` and `duplicate`."""
    return (await rig.change(f"workflows/{workflow}/trigger", key=key, input=input))["result"]


async def deliver(rig, workflow, body, headers):
    """The reply to a webhook: `run_ids` and `duplicate`."""
    url = rig.api.base_url.join(f"/hooks/{workflow}")
    reply = await rig.api.post(url, json=body, headers={"Authorization": f"Bearer {_HOOK_SECRET}", **headers})
    return reply.raise_for_status().json()


def step_calls(sink):
    """The path and Idempotency-Key of each request that a step has made, sorted."""
    requests = (request for request in sink.received if request.path != "/alerts")
    return sorted(f"{request.path} {request.headers['Idempotency-Key']}" for request in requests)
