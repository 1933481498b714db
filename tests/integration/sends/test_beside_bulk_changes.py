import asyncio

from rflow_admin.changes.cancel import CancelRuns
from rflow_executor.sending import admission
from tests.support.chain import HOT
from tests.support.locks import Stall
from tests.support.projects import manual

PAY = "{id: pay, send_transaction: <PAY_INPUT>}"


async def test_a_bulk_cancel_of_runs_that_are_about_to_pay_holds_up_no_payment_and_no_stop(
    rig, chain, monkeypatch
):
    await rig.run(manual(PAY), manual(PAY, "other"))
    simulating = Stall(monkeypatch, admission, "pack")
    cancelled = await rig.trigger()
    await simulating.reached.wait()
    stall = Stall(monkeypatch, CancelRuns, "apply_to")
    cancelling = asyncio.create_task(rig.change("runs/cancel", workflow="job"))
    await stall.reached.wait()
    simulating.go_on.set()
    await rig.reaches(await rig.trigger("other"), "completed")
    await rig.change("signers/hot/freeze")
    await rig.change("workflows/job/pause")
    stall.go_on.set()
    await cancelling
    await rig.reaches(cancelled, "cancelled")
    assert chain.nonce(HOT) == 1
