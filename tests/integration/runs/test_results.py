"""Counters and results where payments are made."""

from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web

from rflow_engine.results import pruning
from tests.support.backends import CALLBACK
from tests.support.chain import ALICE
from tests.support.projects import manual
from tests.support.waiting import until


def paying(amount, to=ALICE):
    call = f"contract: Token, function: transfer, args: ['{to}', '{amount}']"
    return f"send_transaction: {{network: main, signer: hot, {call}}}"


FEE = f"{{id: fee, {paying(1)}}}"
QUOTE = "{id: quote, http_call: {url: '${{ vars.sink }}/quote'}}"
LIMIT = "{id: limit, counter: {add: '${{ steps.quote.body.n }}', max: 10}}"
CHECK = "{id: check, assert: {that: '${{ steps.quote.body.n != 5 }}'}}"
PAY = f"{{id: pay, {paying('${{ steps.quote.body.n }}')}}}"


@pytest.mark.parametrize(("more", "ends_as"), [([PAY], "dead_letter"), ([], "completed")])
async def test_a_replay_with_a_larger_amount_must_fit_unless_it_has_nothing_left_to_pay(
    rig, chain, sink, more, ends_as
):
    quotes = iter([5, 500])

    async def quote(_):
        return web.json_response({"n": next(quotes)})

    sink.handlers["/quote"] = quote
    await rig.run(manual(f"[{', '.join([FEE, QUOTE, LIMIT, CHECK, *more])}]"))
    run = await rig.reaches(await rig.trigger(), "dead_letter")
    await rig.reaches((await rig.change(f"runs/{run['id']}/replay"))["result"]["new_run_id"], ends_as)
    assert (chain.balance(ALICE), [each["value"] for each in (await rig.get("values"))["items"]]) == (
        1,
        [5],
    )


async def test_pruning_leaves_paid_as_it_was_and_tells_of_final(rig, chain, backend):
    async def prune():
        chain.mine(3)
        pruned.append(
            await rig.database.transact(pruning.prune, "job", datetime.now(UTC) + timedelta(days=1), 10)
        )
        return sum(pruned) == 2

    pruned = []
    each = f"{{id: pay, on_failure: continue, for_each: {{items: '${{{{ trigger.input.to }}}}'}}, {paying(1, '${{ item }}')}}}"
    check = "{id: check, assert: {that: '${{ trigger.input.ok }}'}}"
    await rig.run(manual(f"[{each}, {check}]", callback=CALLBACK, on_failure="drop"))
    partly = await rig.reaches(await rig.trigger(to=[ALICE, "nobody"], ok=True), "completed")
    failed = await rig.reaches(await rig.trigger(to=[ALICE], ok=False), "failed")
    await until(prune)
    assert [(await rig.show(run["id"]))["paid"] for run in (partly, failed)] == ["partly", "yes"]
    await rig.start("monitor")
    told = [(each.paid, each.final) for each in await backend.callbacks(3) if each.status == "failed"]
    assert told == [("yes", False), ("yes", True)]
