"""Steps that read the chain or send to it, and runs that come in bursts of events."""

import asyncio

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
