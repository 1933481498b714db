import pytest

from tests.support.carriers import SPARE_KEY, transfer
from tests.support.chain import ALICE, BOB, HOT, artifact
from tests.support.projects import calling, declared, manual, on_order
from tests.support.safes import Safe
from tests.support.waiting import until

LEFT_BY_ANY_CALL = (
    "heartbeats",
    "leases",
    "operator_audit",
    "networks",
    "lanes",
    "rehearsals",
    "rehearsed_runs",
)
ON_TOKEN = "network: main, signer: hot, contract: Token"


async def rehearse(rig, workflow="job", **script):
    reply = await rig.post("rehearsals", workflow=workflow, **script)
    assert reply.status_code == 202, reply.text
    await until(
        lambda: rig.value("SELECT status <> 'running' FROM rflow.rehearsals WHERE id = :id", **reply.json())
    )
    report = await rig.get(f"rehearsals/{reply.json()['id']}")
    assert report["status"] == "done", report
    return report


@pytest.mark.parametrize("has_simulate", [True, False])
async def test_a_deposit_is_simulated_on_the_state_that_its_approval_left(rig, chain, proxy, has_simulate):
    savings = chain.deploy("Savings").address
    steps = f"""
        - {{id: allow, send_transaction: {{{ON_TOKEN}, function: approve, args: [{savings}, 5]}}}}
        - {{id: save, send_transaction: {{network: main, signer: hot, contract: Savings, function: deposit, args: [{chain.token.address}, 5]}}}}
        - {{id: tip, send_transaction: {{network: main, signer: hot, to: {BOB}, value: 3}}}}
        - {{id: saved, read: {{network: main, contract: Token, function: balanceOf, args: {savings}}}}}
        - {{id: tipped, read: {{network: main, balance: {BOB}}}}}
    """
    await rig.run(
        {
            "contracts": {
                "Savings": {"abi": artifact("Savings")["abi"], "deployments": {"main": {"address": savings}}}
            }
        },
        manual(steps),
    )
    if not has_simulate:
        proxy.refuse("eth_simulateV1", "the method does not exist", -32601)
    report = await rehearse(rig, trigger={})
    (run,) = report["runs"]
    if has_simulate:
        outputs = {step["id"]: step["output"] for step in run["steps"]}
        assert (
            outputs["saved"],
            outputs["tipped"],
            outputs["save"]["events"][0]["name"],
            report["notes"],
        ) == ({"result": 5}, {"result": 3}, "Transfer", [])
    else:
        assert "allowance too low" in run["error"]["message"] and "tried alone" in report["notes"][0]
    assert (chain.nonce(), proxy.calls["eth_sendRawTransaction"]) == (0, 0)


async def test_a_rehearsal_touches_nothing_and_its_events_can_still_be_claimed(rig, chain, sink):
    steps = """
        - {id: book, http_call: {url: "${{ secrets.ledger }}/book", body: {id: "${{ trigger.args.id }}"}}}
        - {id: nap, if: "${{ trigger.args.id == 1 }}", delay: 1h}
        - {id: pay, send_transaction: <PAY>, approval: {if: "${{ trigger.args.id == 1 }}", notify: ops}}
        - {id: tell, notify: {channels: ops, message: "booked as ${{ steps.book.body.id }}"}}
        - {id: check, assert: {that: "${{ trigger.args.id != 3 }}"}}
    """
    rig.variables["LEDGER"] = sink.url
    chain.orders(1, 3)
    await rig.run(
        on_order(steps, circuit_breaker="{failure_threshold: 1}", liveness="{max_silence: 1h}"),
        manual("{id: note, set: {}}", "watch", trigger="{workflow_error: {workflows: '*'}}"),
        "{secrets: {ledger: '${LEDGER}'}, notifications: {channels: {ops: {webhook: {url: '${LEDGER}/ops'}}}}}",
        "signers: {hot: {policy: {budgets: {token: Token, amount: 6, per: 1h}}}}",
    )
    await rig.turns("indexer", "chain")
    await until(lambda: rig.value("SELECT true FROM rflow.signers"))
    before = await rig.dump()
    report = await rehearse(
        rig, "payout", from_block=0, to_block=chain.head, mocks={"book": {"body": {"id": 77}}}
    )
    after = await rig.dump()
    assert [table for table in after if table not in LEFT_BY_ANY_CALL and after[table] != before[table]] == []
    assert (chain.nonce(), sink.received, [run["status"] for run in report["runs"]]) == (
        0,
        [],
        ["completed", "completed", "dead_letter"],
    )
    first = report["runs"][0]
    assert first["http_calls"] == [
        {"step_id": "book", "method": "POST", "url": "https://secret.invalid/ledger/book", "body": {"id": 1}}
    ]
    assert (
        first["notices"][0]["message"],
        first["sends"][0]["needs_approval"],
        report["totals"][0]["text"],
    ) == ("booked as 77", True, "0.000000000000000006 Token on main")
    assert [session["id"] for session in (await rig.get("state"))["sessions"]] == [report["id"]]
    assert first["notices"][0]["step_id"] == "tell"
    await rig.change("cursors/payout/main/set", block=0)
    await until(lambda: sorted(chain.payments()) == [(ALICE, 2), (ALICE, 3)])
    await rig.runs_in("waiting_delay")


async def test_waits_polls_and_items_end_by_mocks_or_by_real_logs(rig, chain):
    steps = """
        - {id: hear, wait_for: {event: {contract: Emitter, name: Message, network: main}, match: {id: "${{ trigger.args.id }}"}, timeout: 1h}}
        - {id: ask, http_call: {url: "${{ vars.sink }}"}, poll: {until: "${{ output.body.ready }}", every: 1s, timeout: 2d}}
        - {id: pay, for_each: {items: [1, 2], parallel: 2}, send_transaction: <PAY>, approval: {}}
    """
    chain.orders(1, 2)
    chain.message(2, 9)
    await rig.run(on_order(steps))
    ready = "ask: [{body: {ready: false}}, {body: {ready: true}}]"
    past = await rehearse(rig, "payout", from_block=0, to_block=chain.head, mocks=ready)
    assert [(run["status"], len(run["http_calls"]), len(run["sends"])) for run in past["runs"]] == [
        ("dead_letter", 0, 0),
        ("completed", 2, 2),
    ]
    order = {"id": 5, "to": ALICE, "amount": "7"}
    (run,) = (
        await rehearse(
            rig,
            "payout",
            trigger=order,
            mocks={"hear": {"args": {"amount": 1}}, "ask": {"body": {"ready": False}}},
        )
    )["runs"]
    assert (run["error"]["step_id"], run["error"]["kind"]) == ("ask", "timeout")


async def test_a_rehearsal_judges_a_send_by_its_expect(rig, chain):
    redeem = calling("Market", "redeem", "1000000", "expect: {not_event: Failure}")
    await rig.run(declared(Market=chain.deploy("Market")), manual(f"{{id: take, {redeem}}}"))
    (run,) = (await rehearse(rig, trigger={}))["runs"]
    assert (run["error"]["kind"], "it logs Failure" in run["error"]["message"]) == ("no_effect", True)


async def test_a_safe_a_pool_and_a_signature_are_rehearsed_with_no_service_and_nothing_signed(rig, chain):
    safe = Safe(chain)
    rig.variables["SPARE_KEY"] = SPARE_KEY
    signers = f"""signers:
        hot: {{policy: {{allow_sign: message}}}}
        spare: {{private_key: "${{SPARE_KEY}}"}}
        desk: {{pool: [spare, hot]}}
        board: {{safe: {{address: "{safe.address}", proposer: hot, service: "{rig.sink.url}"}}}}
    """
    steps = f"""
        - {{id: say, sign: {{signer: hot, message: hello}}}}
        - {{id: pooled, {transfer("desk", f'"{BOB}"', 5)}}}
        - {{id: first, {transfer("board", f'"{BOB}"', 600, "batch: {}")}}}
        - {{id: second, {transfer("board", f'"{BOB}"', 600)}}}
    """
    await rig.run(signers, manual(steps))
    (run,) = (await rehearse(rig, trigger={}))["runs"]
    outputs = {step["id"]: step["output"] for step in run["steps"]}
    assert [outputs[name]["events"][0]["args"]["from"] for name in ("pooled", "first")] == [HOT, safe.address]
    assert (run["error"]["step_id"], outputs["say"]["signature"]) == ("second", "0x" + "00" * 65)
    assert (chain.nonce(), rig.sink.received) == (0, [])
