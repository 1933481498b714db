"""Bodies of a gigabyte, to a service that is capped in memory and in CPU time."""

import resource
import zlib

import httpx
import pytest

from tests.support.projects import manual
from tests.support.rig import TOKEN

MEGABYTE = b" " * 10**6


@pytest.fixture
def rig(chainless_rig):
    return chainless_rig


def cap(process):
    resource.prlimit(process.popen.pid, resource.RLIMIT_DATA, (2**29, 2**29))
    resource.prlimit(process.popen.pid, resource.RLIMIT_CPU, (30, 30))
    return process


async def test_a_request_of_a_gigabyte_is_refused_by_name(rig):
    async def gigabyte():
        for _ in range(1000):
            yield MEGABYTE

    await rig.apply(manual("{id: note, set: {}}"))
    url = await cap(rig.spawn("admin")).url()
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60) as client:
        reply = await client.post(f"{url}/v1/workflows/job/trigger", content=gigabyte())
    assert (reply.status_code, "1 MB" in reply.json()["detail"]) == (413, True)


async def test_a_reply_that_inflates_to_a_gigabyte_fails_its_step_by_name(rig, sink):
    # After a full flush, each megabyte deflates to the same bytes.
    gzip = zlib.compressobj(wbits=31)
    first, next_one = (gzip.compress(MEGABYTE) + gzip.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    sink.answer("/x", 200, body=first + next_one * 999, headers={"Content-Encoding": "gzip"})
    await rig.apply(manual("{id: x, http_call: {url: '${{ vars.sink }}/x'}}"))
    await rig.start("admin")
    cap(rig.spawn("executor"))
    run = await rig.reaches(await rig.trigger(), "dead_letter")
    assert "limit of 5 MB" in run["error"]["message"]
