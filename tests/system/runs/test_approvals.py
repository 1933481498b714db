"""An approval, from its notice to the command that grants it."""

from tests.support.chain import ALICE
from tests.support.projects import manual
from tests.support.waiting import until


async def test_approvers_are_told_through_a_channel(rig, sink):
    await rig.run(
        {"notifications": {"channels": {"ops": {"webhook": {"url": f"{sink.url}/ops"}}}}},
        manual("{id: pay, send_transaction: <PAY_INPUT>, approval: {notify: ops}}"),
    )
    await rig.start("monitor")
    await rig.trigger(amount=5)
    approval = await rig.pending_approval()
    (notice,) = await until(lambda: sink.at("/ops"))
    assert f'Token.transfer(to="{ALICE}", amount=5)' in notice.json["message"]
    command = notice.json["message"].splitlines()[-1].split()
    assert approval["id"] in (await rig.command("rflowctl", "approvals", "ls")).stdout
    assert (await rig.command(*command)).returncode == 0
    await rig.runs_in("completed")
