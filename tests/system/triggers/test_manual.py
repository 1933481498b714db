"""Starting a workflow with rflowctl."""

from tests.support.chain import ALICE
from tests.support.projects import manual


async def test_a_manual_trigger_that_sends_needs_a_key_and_keeps_every_digit(rig, chain):
    await rig.run(manual("{id: pay, send_transaction: <PAY_INPUT>}"))
    assert await rig.refusal("workflows/job/trigger") == "KEY_REQUIRED"
    command = [
        "rflowctl",
        "workflow",
        "trigger",
        "job",
        "--key",
        "k",
        "--input",
        '{"amount": 1.000000000000000001e18}',
    ]
    assert [(await rig.command(*command, *flag)).returncode for flag in ([], ["--yes"], ["--yes"])] == [
        1,
        0,
        0,
    ]
    await rig.runs_in("completed")
    assert (chain.payments(), await rig.statuses()) == ([(ALICE, 10**18 + 1)], ["completed"])
    assert await rig.refusal("workflows/job/trigger", key="k", input={"amount": 2}) == "KEY_CONFLICT"
