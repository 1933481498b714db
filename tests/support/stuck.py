"""A deployment with one run stuck in each way."""

from tests.support.projects import PAYOUT, manual, merge

STUCK = merge(
    {"vars": {"mended": False}},
    PAYOUT,
    manual("{id: hear, wait_for: <WAIT>}", "waits"),
    manual("{id: nap, delay: 1h}", "naps"),
    manual("{id: pay, send_transaction: <PAY_INPUT>, approval: {}}", "asks"),
    manual(
        "{id: check, assert: {that: '${{ vars.mended }}'}}", "trips", circuit_breaker="{failure_threshold: 1}"
    ),
    manual("{id: check, assert: {that: false}}", "halts", on_failure="halt"),
)


async def get_stuck(rig):
    await rig.run(STUCK)
    await rig.start("monitor")
    for workflow, status in {
        "waits": "waiting_event",
        "naps": "waiting_delay",
        "asks": "waiting_approval",
        "trips": "dead_letter",
        "halts": "failed",
    }.items():
        await rig.reaches(await rig.trigger(workflow), status)
    rig.chain.order(amount=2**200 // 2**130)
    await rig.runs_in("completed")


async def what_it_waits_for(rig, run_id):
    return (await rig.show(run_id))["waiting_for"]
