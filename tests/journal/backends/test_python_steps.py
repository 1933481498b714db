"""Python steps, between an executor and a functions server."""

import httpx
import pytest

from rflow_sdk import Context, Fail, Functions, Retry
from tests.support.backends import FUNCTIONS
from tests.support.projects import manual
from tests.support.waiting import until


@pytest.fixture
def jobs():
    functions = Functions()
    functions.calls = []

    @functions.step(pure=True)
    def net(amount: int) -> int:
        return amount * 99 // 100

    @functions.step
    async def book(how: str, context: Context):
        functions.calls.append((how, context.idempotency_key))
        if how == "fail":
            raise Fail("the ledger says no")
        if how == "crash":
            raise KeyError("boom")
        if how == "retry" and len(functions.calls) == 1:
            raise Retry(after=3600)

    return functions


NET = "{id: net, python: {function: net, args: {amount: '${{ 2 ** 200 }}'}}}"
BOOK = "{id: book, python: {function: book, args: {how: '${{ trigger.input.how }}'}}, compensate: {python: {function: book, args: {how: undo}}}}"


async def test_a_run_waits_while_the_functions_are_down_and_doctor_names_a_missing_one(rig, backend, jobs):
    async def findings():
        return " ".join(found["message"] for found in (await rig.get("doctor"))["findings"])

    async def says(text):
        rig.services["executor"]._functions.look_now()
        await rig.services["executor"]._beat()
        return text in await findings()

    await rig.run(
        FUNCTIONS, manual(NET, output="'${{ steps.net.result }}'"), manual("{id: x, python: nett}", "typo")
    )
    handle = await backend.client().start("job")
    waiting = await rig.reaches(handle.run_id, "waiting_delay")
    assert ("Is `rflow functions` running" in waiting["waiting_for"], waiting["step"]["net"]["attempts"]) == (
        True,
        [],
    )
    await until(lambda: says("cannot reach functions.url"))
    await backend.serve(jobs)
    assert await handle.result() == 2**200 * 99 // 100
    await until(lambda: says('typo calls the function nett, which jobs lacks. Did you mean "net"'))


async def test_an_exceptions_type_decides_and_every_try_has_one_key(rig, backend, jobs):
    await backend.serve(jobs)
    await rig.run(FUNCTIONS, manual(f"[{NET}, {BOOK}]"))
    run = await rig.reaches(await rig.trigger(how="retry"), "waiting_delay")
    await rig.skip_delays()
    await rig.reaches(run["id"], "completed")
    reply = await rig.change(f"runs/{run['id']}/rollback", wait=60)
    assert (reply["result"]["status"], reply["plan"]["details"]["compensate"]) == ("rolled_back", ["book"])
    assert "net" not in str(reply["plan"]["warnings"])
    assert ([how for how, _ in jobs.calls], jobs.calls[0] == jobs.calls[1]) == (
        ["retry", "retry", "undo"],
        True,
    )
    errors = [
        (await rig.reaches(await rig.trigger(how=how), "dead_letter"))["error"]
        for how in ("fail", "crash", 5)
    ]
    assert [(error["message"][:22], error["outcome_unknown"]) for error in errors] == [
        ("book: the ledger says ", False),
        ("book: KeyError: 'boom'", True),
        ("book: args.how: Input ", False),
    ]


async def test_nothing_runs_without_the_secret(rig, backend, jobs):
    await backend.serve(jobs, "another-secret")
    await rig.run(FUNCTIONS, manual(BOOK))
    assert (
        "refuses our signature"
        in (await rig.reaches(await rig.trigger(how="x"), "waiting_delay"))["waiting_for"]
    )
    async with httpx.AsyncClient() as stranger:
        reply = await stranger.post(
            f"{rig.variables['FUNCTIONS_URL']}/call", json={"function": "book", "args": {"how": "x"}}
        )
    assert (reply.status_code, jobs.calls) == (401, [])


async def test_an_unsigned_result_is_not_believed(rig, backend, sink):
    rig.variables["FUNCTIONS_URL"] = sink.url
    sink.answer("/call", 200, text='{"outcome": "returned", "is_pure": true, "result": 1}')
    await rig.run(FUNCTIONS, manual(NET.replace("id: net,", "id: net, retry: {attempts: 1},")))
    assert (
        "without its signature" in (await rig.reaches(await rig.trigger(), "dead_letter"))["error"]["message"]
    )


async def test_a_rehearsal_runs_only_what_is_pure(rig, backend, jobs):
    await backend.serve(jobs)
    await rig.run(FUNCTIONS, manual(f"[{NET}, {BOOK}]"))
    client = backend.client()
    started = await client.rehearsals.start("job", trigger={"how": "x"})

    async def report():
        return (await client.rehearsals.show(started.id)).runs

    (run,) = await until(report)
    assert ([step["output"]["result"] for step in run.steps], jobs.calls) == ([2**200 * 99 // 100, None], [])
