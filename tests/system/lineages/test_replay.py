"""Replays, as far as rflowctl's plan."""

from tests.support.chain import ALICE
from tests.support.lineages import call, replay
from tests.support.projects import manual

PAY = "{id: pay, send_transaction: <PAY_INPUT>}"


async def test_a_run_that_paid_pays_nothing_more_from_any_checkpoint(rig, chain, sink):
    await rig.run(manual(f"[{call('book')}, {PAY}, {call('tell')}]"))
    first = run_id = (await rig.reaches(await rig.trigger(), "completed"))["id"]
    for place in (0, 1, 2, 3, 0):
        checkpoints = (await rig.get(f"runs/{run_id}/checkpoints"))["items"]
        assert [checkpoint["step_id"] for checkpoint in checkpoints] == [None, "book", "pay", "tell"]
        state = (await rig.get(f"runs/{run_id}/checkpoints/{checkpoints[place]['id']}"))["state"]
        assert list(state["steps"]) == ["book", "pay", "tell"][:place]
        run = await rig.reaches(
            await replay(rig, run_id, from_checkpoint_id=checkpoints[place]["id"]), "completed"
        )
        assert (run["parent_run_id"], [step["inherited"] for step in run["steps"]]) == (
            run_id,
            [True, True, place == 3],
        )
        run_id = run["id"]
    assert (chain.payments(), chain.nonce(), len(sink.at("/book")), len(sink.at("/tell"))) == (
        [(ALICE, 1)],
        1,
        1,
        5,
    )
    assert len({received.headers["Idempotency-Key"] for received in sink.at("/tell")}) == 1
    assert await rig.refusal(f"runs/{first}/replay") == "WRONG_STATE"
    planned = await rig.command("rflowctl", "runs", "replay", run_id)
    assert (planned.returncode, "take from the record book, pay; run tell" in planned.stdout) == (1, True)
