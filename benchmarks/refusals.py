"""How long each stated limit takes to refuse what passes it, in processes that are capped in memory."""

import asyncio
import resource
import time

from aiohttp import web

from benchmarks.lab import Deployment, Figures, Lab, when
from tests.support.limits import CASES, validate
from tests.support.projects import manual
from tests.support.sink import serving

_MEMORY = 2**30
_ROWS = [{"n": n} for n in range(10_000)]
# Each is a step, its input, and the limit that its error must name.
_STEPS = {
    "a reply": ({"http_call": {"url": "${{ vars.endless }}"}}, {}, "5 MB"),
    "a for_each's list": (
        {"for_each": {"items": "${{ trigger.input.list }}"}, "set": {}},
        {"list": [0] * 300_000},
        "10,000 items",
    ),
    "an expression's result": (
        {"set": {"x": "${{ trigger.input.text | replace('a', trigger.input.text) }}"}},
        {"text": "a" * 900_000},
        "1 MB",
    ),
    "an expression's steps": (
        {"set": {"x": "${{ trigger.input.rows | select('in', trigger.input.rows) | list }}"}},
        {"rows": _ROWS},
        "500,000 steps",
    ),
    "an expression's steps, on numbers in text": (
        {"set": {"x": "${{ trigger.input.text | list | select('gt', 0) | list | length }}"}},
        {"text": "1" * 200_000},
        "500,000 steps",
    ),
}


async def _endless(request: web.Request) -> web.StreamResponse:
    reply = web.StreamResponse()
    await reply.prepare(request)
    for _ in range(1000):
        try:
            await reply.write(b"a" * 100_000)
        except ConnectionError:
            break
    return reply


async def _requests(rig: Deployment) -> Figures:
    figures = {}
    for name, body, limit in (
        ("a request", b" " * 50_000_000, "1 MB"),
        ("a request's depth", b"[" * 900_000, "50 levels"),
    ):
        started = time.monotonic()
        reply = await rig.api.post("workflows/w0/trigger", content=body)
        assert f"limit of {limit}" in reply.text, reply.text
        figures[f"{name}, s"] = time.monotonic() - started
    rig.chain.mine(2100)
    started = time.monotonic()
    script = {"workflow": "blocks", "from_block": 1, "to_block": 2100}
    rehearsal = (await rig.api.post("rehearsals", json=script)).json()["id"]

    async def has_ended() -> bool:
        return (await rig.get(f"rehearsals/{rehearsal}", runs=False))["status"] != "running"

    figures["a rehearsal, s"] = await when(has_ended) - started
    assert "limit of 2,000" in (await rig.get(f"rehearsals/{rehearsal}", runs=False))["error"]
    return figures


async def refusals(lab: Lab) -> Figures:
    """For the project file, the time is what `rflow validate` takes beyond that for a small, valid file."""
    figures = {}
    start_up = min([await asyncio.to_thread(_seconds_to_validate, lab, None) for _ in range(2)])
    for case in CASES:
        figures[f"the file: {case}, s"] = await asyncio.to_thread(_seconds_to_validate, lab, case) - start_up
    async with lab.deployment() as rig, serving(_endless) as url:
        workflows = [
            manual([{"id": "try", **step}], f"w{n}") for n, (step, _, _) in enumerate(_STEPS.values())
        ]
        blocks = manual("{id: note, set: {}}", "blocks", trigger="{block: {network: main, every: 1}}")
        await rig.apply(*workflows, blocks, {"vars": {"endless": url}})
        for process in await rig.launch("admin", "executor"):
            resource.prlimit(process.popen.pid, resource.RLIMIT_AS, (_MEMORY, _MEMORY))
        for number, (name, (_, given, limit)) in enumerate(_STEPS.items()):
            started = time.monotonic()
            run_id = await rig.trigger(f"w{number}", **given)
            error = "SELECT error->>'message' FROM rflow.workflow_runs WHERE id = :id"
            figures[f"{name}, s"] = await when(lambda: rig.value(error, id=run_id)) - started  # noqa: B023
            assert f"limit of {limit}" in await rig.value(error, id=run_id)
        return figures | await _requests(rig)


def _seconds_to_validate(lab: Lab, case: str | None) -> float:
    folder = lab.folder / "limits"
    folder.mkdir(exist_ok=True)
    return validate(folder, case)
