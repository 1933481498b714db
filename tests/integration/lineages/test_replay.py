"""Checkpoints, replays, and random mixes of every repair."""

import random
from collections import Counter

import pytest

from tests.support.effort import IS_LONG
from tests.support.lineages import call, replay
from tests.support.projects import manual
from tests.support.transitions import illegal_transitions, record_transitions
from tests.support.waiting import until

PAY = "{id: pay, send_transaction: <PAY_INPUT>}"


def gate(name, id, options=""):
    return f"{{id: {name}, send_transaction: {{network: main, signer: hot, contract: Gate, function: pass, args: ['{id}', x]}}, {options}}}"


async def test_a_replay_after_a_timeout_and_its_refund_cannot_release(rig, chain):
    hear = "{id: hear, wait_for: {event: {contract: Emitter, name: Message, network: main}, timeout: 1m, on_timeout: proceed}}"
    release, refund = (
        gate("release", 1, "if: '${{ not steps.hear.timed_out }}'"),
        gate("refund", 2, "if: '${{ steps.hear.timed_out }}'"),
    )
    await rig.run(manual(f"[{hear}, {release}, {refund}]"))
    run_id = (await rig.reaches(await rig.trigger(), "waiting_event"))["id"]
    chain.pass_time(120)
    await rig.reaches(run_id, "completed")
    chain.message()
    await rig.reaches(await replay(rig, run_id), "completed")
    assert chain.passes() == [2]


async def test_a_reverted_send_is_made_anew_only_once_it_is_void_and_its_approval_holds(rig, chain):
    await rig.run(manual(gate("go", 1, "approval: {}")))
    chain.mine_on_demand(False)
    run_id = await rig.trigger()
    await rig.change(f"approvals/{(await rig.pending_approval())['id']}/approve")
    await until(chain.pool)
    chain.shut_gate(True)
    chain.mine()
    await rig.reaches(run_id, "dead_letter")
    chain.shut_gate(False)
    chain.mine_on_demand(True)
    again = await replay(rig, run_id)
    assert "is not final yet" in (await rig.reaches(again, "waiting_tx"))["waiting_for"]
    assert await rig.value("SELECT count(*) FROM rflow.sends") == 1
    chain.mine(2)
    await rig.reaches(again, "completed")
    assert (chain.passes(), chain.nonce()) == ([1], 2)


async def test_a_paid_step_whose_id_is_gone_blocks_retry_and_replay(rig):
    await rig.run(manual(f"[{PAY}, {{id: check, assert: {{that: false}}}}]"))
    run_id = (await rig.reaches(await rig.trigger(), "dead_letter"))["id"]
    await rig.apply(manual(PAY.replace("id: pay", "id: transfer")))
    assert [await rig.refusal(f"runs/{run_id}/{verb}") for verb in ("retry", "replay")] == [
        "DEFINITION_CHANGED"
    ] * 2


async def test_the_database_itself_refuses_a_second_live_send_for_a_key(rig):
    await rig.run(manual(PAY))
    await rig.reaches(await rig.trigger(), "completed")
    await rig.sql("CREATE TABLE public.twin AS SELECT * FROM rflow.sends")
    await rig.sql("UPDATE public.twin SET id = gen_random_uuid(), nonce = 99")
    with pytest.raises(Exception, match="sends_one_live"):
        await rig.sql("INSERT INTO rflow.sends SELECT * FROM public.twin")


def random_project(dice):
    """Each send and each compensation passes the gate under a number of its own."""

    def send(name, digit):
        undo = gate("undo", f"${{{{ trigger.input.n * 10 + {digit + 5} }}}}")
        return gate(
            name,
            f"${{{{ trigger.input.n * 10 + {digit} }}}}",
            f"compensate: [{undo}, {call(name + '-undo')}]",
        )

    steps = [send("a", 1), call("flaky"), send("b", 2), "{id: nap, delay: 1h}", send("c", 3)]
    if dice.random() < 0.3:
        dice.shuffle(steps)
    if dice.random() < 0.2:
        steps.pop(dice.randrange(len(steps)))
    options = {
        "on_failure": dice.choice(["dead_letter", "drop", "rollback"]),
        "on_definition_change": dice.choice(["dead_letter", "finish"]),
    }
    return manual(f"[{', '.join(steps)}]", **options)


@pytest.mark.soak
@pytest.mark.skipif(not IS_LONG, reason="the model test draws the same repairs: `make soak`")
@pytest.mark.parametrize("seed", range(3))
async def test_no_mix_of_repairs_makes_a_send_or_a_compensation_take_effect_twice(rig, chain, sink, seed):
    dice, applied = random.Random(seed), Counter()
    for path in ("/flaky", "/a-undo", "/b-undo"):
        sink.answer(path, *dice.choices([200, 400], [2, 1], k=200))
    await record_transitions(rig)
    await rig.apply(random_project(dice))
    await rig.start("admin", "executor", "executor:2")
    for turn in range(1, 130):
        moves = {
            "trigger": 3,
            "retry": 4,
            "replay": 4,
            "rollback": 3,
            "cancel": 1,
            "apply": 1,
            "time": 3,
            "gate": 1,
        }
        (move,) = dice.choices(list(moves), list(moves.values())) if turn > 3 else ["trigger"]
        if move == "trigger":
            await rig.trigger(n=turn)
        elif move == "apply":
            await rig.apply(random_project(dice))
        elif move == "time":
            await rig.skip_delays()
            chain.mine()
        elif move == "gate":
            chain.shut_gate(dice.random() < 0.3)
        else:
            runs = (await rig.get("runs", limit=1000))["items"]
            run = dice.choice([run for run in runs if bool(run["settled_at"]) != (move == "cancel")] or runs)
            reply = await rig.post(f"runs/{run['id']}/{move}", confirm=True)
            assert reply.status_code in (200, 409)
            applied[move] += reply.is_success

    async def all_settled():
        await rig.skip_delays()
        chain.mine()
        return await rig.value("SELECT count(*) = 0 FROM rflow.workflow_runs WHERE settled_at IS NULL")

    await until(all_settled)
    passes = Counter(chain.passes())
    assert set(passes.values()) == {1}
    assert all(id - 5 in passes for id in passes if id % 10 > 5)
    assert all(applied[move] for move in ("retry", "replay", "rollback"))
    assert any(id % 10 > 5 for id in passes), "no compensation was sent"
    assert await illegal_transitions(rig) == []
    assert await rig.value("SELECT count(*) FROM rflow.workflow_runs WHERE error_kind = 'internal'") == 0
    assert (await rig.get("state"))["runs"] == Counter(await rig.statuses())
