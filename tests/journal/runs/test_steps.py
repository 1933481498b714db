import asyncio
from datetime import timedelta

import pytest
from aiohttp import web

from tests.support.chain import ALICE, HOT, SUPPLY
from tests.support.projects import on_order
from tests.support.waiting import until


async def test_steps_see_the_outputs_before_them(rig, chain):
    await rig.run(
        on_order("""
        - {id: pay, send_transaction: <PAY>}
        - {id: left, read: {network: main, contract: Token, function: balanceOf, args: "${{ signers.hot.address }}"}}
        - {id: coins, read: {network: main, balance: "${{ signers.hot.address }}"}}
        - {id: pair, read: {network: main, contract: Emitter, function: pair}}
        - {id: never, if: "${{ steps.pair.result.low != steps.pair.result[0] }}", set: {x: 1}}
        - {id: check, assert: {that: "${{ steps.never is none and run.workflow == 'payout' }}"}}
        """)
    )
    chain.order(amount=100)
    steps = (await rig.run_in("completed"))["step"]
    assert steps["left"]["output"] == {"result": str(SUPPLY - 100)}
    assert steps["coins"]["output"] == {"result": str(chain.web3.eth.get_balance(HOT))}
    assert steps["pay"]["output"]["fee"] == 10**24 - chain.web3.eth.get_balance(HOT)
    assert (steps["never"]["status"], steps["never"]["output"]) == ("skipped", None)


async def test_a_failed_assertion_is_a_dead_letter_and_nothing_after_it_runs(rig, chain):
    await rig.run(
        on_order("""
        - {id: check, assert: {that: "${{ trigger.args.amount < 10 }}", message: "${{ trigger.args.amount }} is too much"}}
        - {id: pay, send_transaction: <PAY>}
        """)
    )
    chain.order(amount=100)
    assert (await rig.run_in("dead_letter"))["error"] == {
        "kind": "assertion",
        "message": "100 is too much",
        "step_id": "check",
        "outcome_unknown": False,
    }
    assert chain.nonce() == 0


async def test_an_http_call_sends_exact_json_and_reads_it_back(rig, chain, sink):
    sink.answer("/a b/1", 201, text=f'{{"rate": 0.1, "big": {2**200}}}', content_type="application/json")
    await rig.run(
        on_order("""
        - id: book
          http_call:
            url: "${{ vars.sink }}/${{ 'a b' }}/${{ trigger.args.id }}"
            query: {q: "x&y=z", many: [1, 2]}
            body: {to: "${{ trigger.args.to }}", amount: "${{ trigger.args.amount }}", small: 5}
        - {id: sum, set: {exact: "${{ steps.book.body.big + steps.book.body.rate * 10 }}"}}
        - {id: get, http_call: {url: "${{ vars.sink }}/plain"}}
        """)
    )
    chain.order(amount=2**256 - 1)
    steps = (await rig.run_in("completed"))["step"]
    post, get = sink.received
    assert (post.method, post.target, get.method) == ("POST", "/a%20b/1?q=x%26y%3Dz&many=1&many=2", "GET")
    assert post.json == {"to": ALICE, "amount": str(2**256 - 1), "small": 5}
    assert (
        post.headers["Idempotency-Key"]
        == f'"{steps["book"]["external_id"]}"'
        != get.headers["Idempotency-Key"]
    )
    assert steps["sum"]["output"] == {"exact": str(2**200 + 1)}


@pytest.mark.parametrize(
    ("statuses", "calls", "ending"),
    [
        ((503, 429, 200), 3, "completed"),
        ((500,), 3, "dead_letter"),
        ((400, 200), 1, "dead_letter"),
        ((302,), 1, "dead_letter"),
        ((404,), 1, "completed"),
    ],
)
async def test_only_transient_statuses_are_retried_and_under_one_key(
    rig, chain, sink, statuses, calls, ending
):
    sink.answer("/x", *statuses, headers={"Location": "/elsewhere"})
    await rig.run(
        on_order(
            "{id: x, http_call: {url: '${{ vars.sink }}/x', body: {}, accept_status: 404}, retry: {attempts: 3, backoff: 0s}}"
        )
    )
    chain.order()
    assert len((await rig.run_in(ending))["step"]["x"]["attempts"]) == len(sink.received) == calls
    assert len({received.headers["Idempotency-Key"] for received in sink.received}) == 1


async def test_retry_after_is_heeded_by_a_parked_row(rig, chain, sink):
    sink.answer("/x", 429, headers={"Retry-After": "3600"})
    await rig.run(on_order("{id: x, http_call: {url: '${{ vars.sink }}/x'}}"))
    chain.order()
    await rig.runs_in("waiting_delay")
    wait = await rig.value("SELECT due_at - created_at FROM rflow.workflow_runs WHERE lease_owner IS NULL")
    assert timedelta(hours=1) <= wait < timedelta(hours=1, minutes=5)


async def test_a_call_that_times_out_has_an_unknown_outcome(rig, chain, sink):
    sink.hold("/x", asyncio.Event())
    await rig.run(
        on_order(
            "{id: x, http_call: {url: '${{ vars.sink }}/x', body: {}}, timeout: 50ms, retry: {attempts: 1}}"
        )
    )
    chain.order()
    run = await rig.run_in("dead_letter")
    assert (run["error"]["kind"], run["error"]["outcome_unknown"]) == ("timeout", True)


async def test_a_reply_past_the_limit_fails_the_step(rig, chain, sink):
    sink.answer("/x", 200, body=b"x" * 5_000_001)
    await rig.run(on_order("{id: x, http_call: {url: '${{ vars.sink }}/x'}}"))
    chain.order()
    assert "limit of 5 MB" in (await rig.run_in("dead_letter"))["error"]["message"]


async def test_text_cannot_add_a_header(rig, chain, sink):
    await rig.run(
        on_order(
            """{id: x, http_call: {url: '${{ vars.sink }}', headers: {X-Memo: "${{ 'a\\\\r\\\\nX-Evil: 1' }}"}}}"""
        )
    )
    chain.order()
    assert "line break" in (await rig.run_in("dead_letter"))["error"]["message"]
    assert not sink.received


async def test_a_secret_that_a_server_echoes_reaches_no_row(rig, chain, sink):
    async def echo(received):
        return web.json_response(
            {"seen": [received.headers["Authorization"], received.target]}, status=int(received.json)
        )

    rig.variables["LEDGER"] = secret = 'hush/"hush+'
    sink.handlers["/x"] = echo
    call = "url: '${{ vars.sink }}/x?key=${{ secrets.ledger }}', headers: {Authorization: 'Bearer ${{ secrets.ledger }}'}"
    await rig.run(
        "secrets: {ledger: '${LEDGER}'}",
        on_order(
            f"[{{id: a, http_call: {{{call}, body: 200}}}}, {{id: b, http_call: {{{call}, body: 400}}}}]"
        ),
    )
    chain.order()
    run = await rig.run_in("dead_letter")
    assert sink.received[0].headers["Authorization"] == f"Bearer {secret}"
    assert run["step"]["a"]["output"]["body"] == {"seen": ["Bearer [redacted]", "/x?key=[redacted]"]}
    journal = str(await rig.dump())
    assert not any(
        value in journal
        for value in ("hush", rig.variables["HOT_KEY"][2:], chain.url, rig.variables["RFLOW_TOKEN"])
    )


async def test_a_run_waits_for_an_executor_that_has_its_secret(rig, chain, sink):
    await rig.run(
        "secrets: {key: '${KEY}'}",
        on_order("{id: x, http_call: {url: '${{ vars.sink }}', body: '${{ secrets.key }}'}}"),
    )
    chain.order()
    await rig.runs_in("waiting_delay")
    await rig.stop("executor")
    await rig.sql("UPDATE rflow.workflow_runs SET due_at = now()")
    await rig.start("executor", KEY="sesame")
    await rig.runs_in("completed")
    assert [received.body for received in sink.received] == [b"sesame"]


async def test_a_result_is_durable_before_the_next_call_starts(rig, chain, sink):
    async def count_results(_):
        return web.json_response(await rig.value("SELECT count(*) FROM rflow.step_attempts"))

    sink.handlers["/x"] = count_results
    call = "http_call: {url: '${{ vars.sink }}/x'}"
    await rig.run(on_order(f"[{{id: a, {call}}}, {{id: b, set: {{x: 1}}}}, {{id: c, {call}}}]"))
    chain.order()
    steps = (await rig.run_in("completed"))["step"]
    assert (steps["a"]["output"]["body"], steps["c"]["output"]["body"]) == (0, 2)


async def test_runs_are_committed_in_batches_and_one_bad_row_spares_the_rest(rig, chain):
    await rig.sql("ALTER TABLE rflow.step_attempts ADD CHECK (output::text <> '{\"id\"\\:13}')")
    await rig.run(on_order("{id: note, set: {id: '${{ trigger.args.id }}'}}"))
    chain.orders(1, 150)
    await rig.runs_in("completed", 149)
    broken = await rig.run_in("dead_letter")
    assert (broken["trigger"]["args"]["id"], broken["error"]["kind"]) == (13, "internal")
    assert await rig.value("SELECT count(DISTINCT xmin::text) FROM rflow.step_attempts") < 20


async def test_a_workflow_stuck_on_a_slow_server_holds_up_no_other(rig, chain, sink):
    release = asyncio.Event()
    sink.hold("/slow", release)
    await rig.run(
        on_order("{id: x, http_call: {url: '${{ vars.sink }}/slow'}}", "slow"),
        on_order("{id: x, set: {}}", "quick"),
    )
    chain.orders(1, 250)
    await rig.runs_in("completed", 250, "quick")
    await until(lambda: len(sink.received) == 200)
    release.set()
    await rig.runs_in("completed", 250, "slow")
