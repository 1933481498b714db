"""Random triggers, failures, pauses and applies, against two running executors."""

import random

import pytest

from tests.support.effort import IS_LONG
from tests.support.projects import manual
from tests.support.transitions import illegal_transitions, record_transitions
from tests.support.waiting import until

NAMES = ("a", "b")


def random_workflow(dice, name):
    steps = [
        "{id: nap, if: '${{ trigger.input.naps }}', delay: 1h}",
        "{id: call, http_call: {url: '${{ vars.sink }}'}}",
        "{id: pay, if: '${{ trigger.input.pays }}', send_transaction: <PAY_INPUT>, approval: '${{ trigger.input.naps }}'}",
        f"{{id: check, assert: {{that: '${{{{ trigger.input.ok }}}}', message: v{dice.randrange(2)}}}}}",
    ]
    choices = {
        "on_failure": ["dead_letter", "drop", "halt"],
        "on_definition_change": ["dead_letter", "finish"],
        "concurrency": [
            "null",
            "1",
            "{limit: 2, on_conflict: skip}",
            "{key: '${{ trigger.input.ok }}', on_conflict: supersede}",
        ],
        "circuit_breaker": ["null", "{failure_threshold: 2, reset_timeout: 1ms}"],
        "matrix": ["{}", "{n: [1, 2]}"],
    }
    return manual(
        f"[{', '.join(steps)}]", name, **{option: dice.choice(values) for option, values in choices.items()}
    )


async def approve_all(rig):
    for approval in (await rig.get("approvals"))["items"]:
        await rig.post(f"approvals/{approval['id']}/approve", confirm=True)


@pytest.mark.soak
@pytest.mark.skipif(not IS_LONG, reason="the model test draws the same moves: `make soak`")
@pytest.mark.parametrize("seed", range(4))
async def test_no_transition_is_illegal_and_every_run_can_finish(rig, chain, seed):
    dice = random.Random(seed)
    watcher = manual(
        "{id: note, set: {}}",
        "watch",
        trigger="{workflow_error: {workflows: '*', on: [failed, dead_letter]}}",
    )
    await record_transitions(rig)
    await rig.apply(watcher, *(random_workflow(dice, name) for name in NAMES))
    await rig.start("admin", "executor", "executor:2")

    for turn in range(90):
        name, move = (
            dice.choice(NAMES),
            dice.choices(["trigger", "pause", "resume", "apply", "time"], [10, 1, 3, 1, 2])[0],
        )
        if move == "trigger":
            input = {
                "amount": turn + 1,
                **{flag: dice.random() < odds for flag, odds in (("ok", 0.7), ("naps", 0.3), ("pays", 0.4))},
            }
            assert (
                await rig.post(f"workflows/{name}/trigger", confirm=True, key=str(turn), input=input)
            ).status_code in (200, 409)
        elif move == "apply":
            kept = NAMES if dice.random() < 0.8 else NAMES[:1]
            await rig.apply(watcher, *(random_workflow(dice, name) for name in kept))
        elif move == "time":
            await rig.skip_delays()
            await approve_all(rig)
        else:
            assert (await rig.post(f"workflows/{name}/{move}", confirm=True)).status_code in (200, 409)

    async def all_settled():
        for name in NAMES:
            await rig.post(f"workflows/{name}/resume", confirm=True)
        await rig.skip_delays()
        await approve_all(rig)
        return await rig.value("SELECT count(*) = 0 FROM rflow.workflow_runs WHERE settled_at IS NULL")

    await until(all_settled)
    assert await illegal_transitions(rig) == []
    assert len(await rig.statuses()) > 15
    assert await rig.value("SELECT count(*) FROM rflow.workflow_runs WHERE error->>'kind' = 'internal'") == 0
    paid_steps = "SELECT count(*) FROM rflow.step_attempts WHERE step_key = 'pay' AND outcome = 'completed'"
    assert len(chain.payments()) == chain.nonce() == await rig.value(paid_steps)
