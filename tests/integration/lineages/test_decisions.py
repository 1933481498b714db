"""What people have decided is part of a lineage's account."""

from tests.support.chain import ALICE
from tests.support.lineages import PAY, flagged, plan_of
from tests.support.projects import PAYOUT, manual, on_order
from tests.support.sending import in_flight
from tests.support.waiting import until

ASKS = manual("{id: pay, send_transaction: <PAY_INPUT>, approval: {}}")


async def test_a_bulk_retry_leaves_a_rejected_payment_out_unless_asked(rig):
    await rig.run(ASKS)
    run_id = await rig.trigger()
    await rig.change(f"approvals/{(await rig.pending_approval())['id']}/reject", reason="fraud")
    await rig.reaches(run_id, "dead_letter")
    assert await rig.refusal("runs/retry", workflow="job") == "WRONG_STATE"
    assert "fraud" in str((await plan_of(rig, f"runs/{run_id}/retry"))["warnings"])
    await rig.change("runs/retry", workflow="job", include_rejected=True)
    assert [earlier["reason"] for earlier in (await rig.pending_approval())["rejections"]] == ["fraud"]


async def test_the_vote_of_a_token_that_was_removed_does_not_count(rig, chain):
    job = manual("{id: pay, send_transaction: <PAY_INPUT>, approval: {required: 2}}")

    def approvers(*names):
        rig.variables |= {name.upper(): f"the-token-of-{name}" for name in ("ann", "ben")}
        return {
            "config": {
                "tokens": {name: {"token": f"${{{name.upper()}}}", "roles": "approver"} for name in names}
            }
        }

    await rig.run(job, approvers("ann", "ben"))
    run_id = await rig.trigger()
    path = f"approvals/{(await rig.pending_approval())['id']}/approve"
    await rig.change(path, token="the-token-of-ann")
    await rig.apply(job, approvers("ben"))
    await rig.change(path, token="the-token-of-ben")
    assert [each["approvers"] for each in (await rig.get("approvals"))["items"]] == [["ben"]]
    await rig.change(path)
    await rig.reaches(run_id, "completed")
    assert chain.payments() == [(ALICE, 1)]


async def test_nothing_acts_on_a_closed_lineage(rig, chain):
    await rig.run(manual(f"[{PAY}, {{id: check, assert: {{that: false}}}}]"))
    run_id = (await rig.reaches(await rig.trigger(), "dead_letter"))["id"]
    assert await rig.refusal(f"runs/{run_id}/close") == "INVALID_REQUEST"
    await rig.change(f"runs/{run_id}/close", reason="paid by hand")
    for repair in (f"{run_id}/retry", f"{run_id}/replay", f"{run_id}/rollback", f"{run_id}/close"):
        assert await rig.refusal(f"runs/{repair}", reason="again") == "WRONG_STATE"
    assert await rig.refusal("runs/retry", status="failed") == "WRONG_STATE"
    assert (await rig.show(run_id))["closed"]["reason"] == "paid by hand"


async def test_a_returning_log_does_not_revive_a_closed_orphan(rig, chain):
    await rig.run(
        on_order(
            "[{id: nap, if: '${{ trigger.args.id == 1 }}', delay: 1h}, {id: pay, send_transaction: <PAY>}]"
        )
    )
    order = chain.raw(chain.order(amount=7))
    (run_id,) = await rig.runs_in("waiting_delay")
    chain.reorg(1)
    await rig.reaches(run_id, "orphaned")
    await rig.change(f"runs/{run_id}/close", reason="paid by hand")
    chain.resend(order)
    chain.order(id=2, amount=8)
    await rig.runs_in("completed")
    assert (await rig.statuses(), chain.payments(), await flagged(rig)) == (
        ["orphaned", "completed"],
        [(ALICE, 8)],
        set(),
    )


async def test_a_run_with_a_send_in_flight_cannot_be_closed(rig):
    await in_flight(rig, PAYOUT)
    (run_id,) = await rig.runs_in("waiting_tx")
    assert await rig.refusal(f"runs/{run_id}/close", reason="paid by hand") == "SEND_IN_FLIGHT"


async def test_a_closed_lineages_payment_that_a_reorg_drops_is_raced_and_named(rig, chain):
    await rig.run(PAYOUT)
    chain.order(amount=7)
    (run_id,) = await rig.runs_in("completed")
    await rig.change(f"runs/{run_id}/close", reason="fraud")
    chain.reorg(2)
    await until(lambda: chain.nonce() == 1)
    chain.mine(2)
    assert (await until(lambda: flagged(rig)), chain.payments()) == ({run_id}, [])
