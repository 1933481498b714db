"""What the console is told where retries, rollbacks, retention and edits meet."""

from datetime import UTC, datetime, timedelta

import pytest

from rflow_engine.results import pruning
from tests.support import deposits
from tests.support.carriers import SPARE_KEY, paying, transfer
from tests.support.chain import ALICE, BOB
from tests.support.projects import manual
from tests.support.rig import TOKEN
from tests.support.waiting import until

POOL = {"signers": {"spare": {"private_key": "${SPARE_KEY}"}, "desk": {"pool": ["hot", "spare"]}}}


def budget(signer, amount):
    return {"signers": {signer: {"policy": {"budgets": {"token": "Token", "amount": amount, "per": "24h"}}}}}


async def decide(rig, verb="approve"):
    approval = (await rig.pending_approval())["id"]
    await rig.change(f"approvals/{approval}/{verb}")
    return approval


async def test_a_call_is_never_shown_in_place_of_another_under_the_same_key(rig, chain):
    job = manual(f"{{id: pay, approval: {{}}, {transfer('hot', 'vars.to', 'vars.amount')}}}")
    await rig.run(job, budget("hot", 100), {"vars": {"to": BOB, "amount": 900}})
    run_id = await rig.trigger()
    first = await decide(rig)
    await rig.reaches(run_id, "dead_letter")
    await rig.apply(job, budget("hot", 100), {"vars": {"to": ALICE, "amount": 20}})
    await rig.change(f"runs/{run_id}/retry")
    await rig.pending_approval()
    for shown in (await rig.get(f"lineages/{run_id}"), (await rig.get("search", q=ALICE))["items"][0]):
        assert [(each["to"], each["state"]) for each in shown["payments"]] == [(ALICE, "not_sent")]
    await decide(rig, "reject")
    await rig.reaches(run_id, "dead_letter")
    assert ALICE in (await rig.post(f"runs/{run_id}/retry")).json()["plan"]["amounts"][0]

    await rig.change("runs/retry", status="dead_letter", include_rejected=True)
    last = await decide(rig)
    await rig.reaches(run_id, "completed")
    states = [(await rig.get(f"approvals/{each}/review"))["states"] for each in (first, last)]
    assert (states, chain.payments()) == ([{"failed": 1}, {"made": 1}], [(ALICE, 20)])
    assert "runs.retry" in [row["action"] for row in (await rig.get("audit", workflow="job"))["items"]]


async def test_a_rollback_that_returned_nothing_stays_partial_and_a_whole_one_whole_through_retention(
    rig, chain
):
    chain.allow_refunds(ALICE)
    undo = "{if: '${{ trigger.input.amount == 2 }}', approval: {}, send_transaction: <REFUND>}"
    await rig.run(manual(f"{{id: pay, send_transaction: <PAY_INPUT>, compensate: {undo}}}"))
    kept, returned = [
        (await rig.reaches(await rig.trigger(amount=each), "completed"))["id"] for each in (1, 2)
    ]
    await rig.change(f"runs/{kept}/rollback")
    await rig.change(f"runs/{returned}/rollback", allow_partial=True)
    await rig.pending_approval()
    assert (await rig.get("status"))["pending_approvals"] == 1
    assert (await rig.get("problems"))["items"][-1]["oldest_run_id"] == returned
    await decide(rig)
    await rig.runs_in("rolled_back", 2)

    async def labels():
        return [each["status"] for each in (await rig.get("lineages", order="oldest"))["items"]]

    async def is_pruned():
        chain.mine(70)
        await rig.database.transact(pruning.prune, "job", datetime.now(UTC) + timedelta(days=1), 10)
        return await rig.value("SELECT bool_and(pruned) FROM rflow.workflow_runs")

    before = await labels()
    await until(is_pruned)
    assert (before, chain.balance(ALICE)) == (["partly_rolled_back", "rolled_back"], 1)
    assert await labels() == before


async def test_an_approval_knows_the_budgets_of_a_pools_members_and_who_has_really_been_paid(rig, chain):
    allow = manual(
        f"{{id: allow, {transfer('hot', 'vars.to', '5').replace('transfer', 'approve')}}}", "allow"
    )
    rig.variables["SPARE_KEY"] = SPARE_KEY
    await rig.run(
        POOL,
        paying("desk", step="approval: {}"),
        allow,
        {"vars": {"to": ALICE}},
        budget("hot", 10),
        budget("spare", 10),
    )
    await rig.reaches(await rig.trigger("allow"), "completed")
    await rig.trigger(amount=15)
    review = await rig.get(f"approvals/{(await rig.pending_approval())['id']}/review")
    assert [(each["signer"], each["is_exceeded"]) for each in review["budgets"]] == [
        ("hot", True),
        ("spare", True),
    ]
    assert review["items"][0]["is_new"]


@pytest.mark.parametrize("is_pool", [False, True])
async def test_a_pending_approval_keeps_its_budget_and_its_freeze_when_its_signer_is_renamed(rig, is_pool):
    def project(name):
        key = {"private_key": "${SPARE_KEY}"}
        signers = {"spare": key, name: {"pool": ["hot", "spare"]}} if is_pool else {name: key}
        return {"signers": signers}, budget(name, 10), paying(name, step="approval: {}")

    async def budgets():
        return [(each["signer"], each["is_exceeded"]) for each in (await rig.get(review))["budgets"]]

    rig.variables["SPARE_KEY"] = SPARE_KEY
    await rig.run(*project("desk"))
    await rig.trigger(amount=15)
    review = f"approvals/{(await rig.pending_approval())['id']}/review"
    await rig.apply(*project("till"))
    assert await until(budgets) == [("till", True)]
    await rig.change("signers/till/freeze")
    assert (await rig.get(review))["held_by"] == ["signer till is frozen"]


async def test_a_deposit_is_found_by_its_customer_with_its_sweep_and_keeps_its_token(rig, chain):
    project = deposits.crediting(deposits.sweep())
    await deposits.start(rig, project)
    customer = await deposits.derive(rig, "c-1")
    chain.give(chain.owner, 40)
    chain.send(chain.token.functions.transfer(customer, 40))
    await rig.run_in("completed")
    await rig.apply(project, {"contracts": {"Token": {"deployments": {"main": {"address": BOB}}}}})
    (found,) = (await rig.get("search", q="c-1", workflow="credit"))["items"]
    assert [(each["to"], each["raw_amount"]) for each in found["payments"]] == [(deposits.COLD, 40)]
    assert found["transfer"]["token"] == chain.token.address


async def test_a_token_that_is_pasted_in_the_wrong_place_is_not_audited(rig):
    await rig.apply()
    await rig.start("admin")
    for path in (
        f"plans/{TOKEN}",
        f"audit?workflow={TOKEN}",
        f"search?q={TOKEN}&workflow={TOKEN}",
        f"values?key={TOKEN}",
    ):
        await rig.api.get(path)
    assert len((await rig.get("audit", kind="read"))["items"]) >= 3
    assert TOKEN not in str(await rig.dump())
