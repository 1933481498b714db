"""The commands that rehearse, and the reports that they print."""

import json

import pytest

from tests.support.chain import BOB, HOT
from tests.support.projects import PAY, PAYOUT, manual, on_order

pytestmark = pytest.mark.usefixtures("forks")


async def test_the_commands_report_differences_from_live_runs_and_exit_1_on_a_failure(rig, chain):
    await rig.run(PAYOUT)
    chain.orders(1, 2)
    await rig.runs_in("completed", 2)
    blocks = ["--from-block", 0, "--to-block", chain.head]
    same = await rig.command("rflowctl", "replay", "payout", *blocks)
    assert (same.returncode, "2 had a live run, and 0 of those differ" in same.stdout) == (0, True), same
    doubled = on_order(
        f"{{id: pay, send_transaction: {PAY.replace('amount }}', 'amount * 2 }}')}}}",
        trigger="{event: {contract: Emitter, name: Order, network: main, where: '${{ trigger.args.id > 1 }}'}}",
    )
    rig.write(doubled, "networks: {main: {rpc: 'http://127.0.0.1:9'}}")
    edited = await rig.command("rflow", "rehearse", "payout", *blocks, "-c", "rflow.yaml", "--json")
    runs = json.loads(edited.stdout)["runs"]
    assert [(run["status"], len(run["differences"])) for run in runs] == [("skipped", 2), ("completed", 1)]
    assert "amount=2" in runs[1]["differences"][0] and runs[1]["sends"][0]["call"]["args"]["amount"] == 4
    (rig.folder / "order.yaml").write_bytes(f"\ufeffid: 1\r\nto: {BOB.lower()}\r\namount: 1e40\r\n".encode())
    broke = await rig.command("rflowctl", "test", "payout", "--trigger", "order.yaml")
    assert (broke.returncode, "InsufficientBalance" in broke.stdout) == (1, True), broke
    assert (await rig.command("rflowctl", "sessions", "clean", "--yes")).returncode == 0
    assert ((await rig.get("sessions"))["items"], chain.nonce(HOT)) == ([], 2)


async def test_the_report_lists_effects_in_the_order_of_their_steps(rig):
    steps = """
        - {id: tell, notify: {channels: ops, message: paying}}
        - {id: pay, send_transaction: <PAY_INPUT>}
        - {id: book, http_call: {url: "${{ vars.sink }}/book"}}
    """
    await rig.run(manual(steps), {"notifications": {"channels": {"ops": {"webhook": {"url": rig.sink.url}}}}})
    printed = (await rig.command("rflowctl", "test", "job")).stdout.splitlines()
    assert [line.split()[:2] for line in printed[1:4]] == [
        ["notify", "tell:"],
        ["send", "pay:"],
        ["call", "book:"],
    ]
