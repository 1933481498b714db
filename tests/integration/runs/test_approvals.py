import pytest

from tests.support.chain import ALICE, BOB
from tests.support.projects import manual

TOKENS = """
config:
  tokens:
    ann: {token: "${ANN}", roles: approver}
    oncall: {token: "${ONCALL}", roles: operator}
"""
TO_VARS = "{network: main, signer: hot, contract: Token, function: transfer, args: ['${{ vars.to }}', '${{ now() }}']}"


@pytest.fixture(autouse=True)
def _tokens(rig):
    rig.variables |= {"ANN": "anns-token", "ONCALL": "oncall-token"}


def guarded(approval, send="<PAY_INPUT>"):
    return manual(f"{{id: pay, send_transaction: {send}, approval: {approval}}}")


async def overdue(rig):
    await rig.sql("UPDATE rflow.approvals SET expires_at = now() WHERE status = 'pending'")
    await rig.sql("UPDATE rflow.workflow_runs SET due_at = now() WHERE status = 'waiting_approval'")


async def test_a_large_send_takes_no_nonce_until_a_quorum_of_distinct_approvers(rig, chain):
    await rig.run(TOKENS, guarded("{if: '${{ trigger.input.amount > 10 }}', required: 2}"))
    await rig.reaches(await rig.trigger(amount=1), "completed")
    run_id = await rig.trigger(amount=50)
    approval = await rig.pending_approval()
    assert approval["call"]["args"] == {"to": ALICE, "amount": 50}
    path = f"approvals/{approval['id']}/approve"
    assert await rig.refusal(path, token="oncall-token") == "FORBIDDEN"
    assert (await rig.change(path, token="anns-token"))["result"]["status"] == "pending"
    assert await rig.refusal(path, token="anns-token") == "WRONG_STATE"
    assert ((await rig.show(run_id))["status"], chain.nonce()) == ("waiting_approval", 1)
    assert "BROADCAST" in (await rig.change(path))["plan"]["warnings"][0]
    await rig.reaches(run_id, "completed")
    assert chain.payments() == [(ALICE, 1), (ALICE, 50)]
    assert (await rig.get("approvals"))["items"] == []
    assert (await rig.get("approvals", all=True))["items"][0]["approvers"] == ["ann", "admin"]


async def test_a_rejection_fails_the_step(rig, chain):
    await rig.run(guarded("{}"))
    run_id = await rig.trigger()
    await rig.change(f"approvals/{(await rig.pending_approval())['id']}/reject", reason="not ours")
    assert (await rig.reaches(run_id, "dead_letter"))["error"]["message"] == "rejected by admin: not ours"
    assert chain.nonce() == 0


@pytest.mark.parametrize(
    ("mode", "status", "payments"), [("fail", "dead_letter", 0), ("proceed", "completed", 1)]
)
async def test_an_unanswered_approval_takes_its_timeout_path(rig, chain, mode, status, payments):
    await rig.run(guarded(f"{{timeout: 4h, on_timeout: {mode}}}"))
    run_id = await rig.trigger()
    approval = await rig.pending_approval()
    assert await rig.value("SELECT due_at > now() + interval '3 hours' FROM rflow.workflow_runs")
    await overdue(rig)
    await rig.reaches(run_id, status)
    assert len(chain.payments()) == payments
    assert await rig.refusal(f"approvals/{approval['id']}/approve") == "WRONG_STATE"


async def test_a_call_that_changed_after_it_was_shown_needs_a_new_approval(rig, chain):
    project = guarded("{}", TO_VARS)
    await rig.run(project, {"vars": {"to": ALICE}})
    run_id = await rig.trigger()
    first = await rig.pending_approval()
    await rig.apply(project, {"vars": {"to": BOB}})
    await rig.change(f"approvals/{first['id']}/approve")
    second = await rig.pending_approval()
    assert (second["call"]["args"]["to"], chain.nonce()) == (BOB, 0)
    await rig.change(f"approvals/{second['id']}/approve")
    await rig.reaches(run_id, "completed")
    assert chain.payments() == [(BOB, second["call"]["args"]["amount"])]
