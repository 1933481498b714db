"""`play` against live runs of the model test's workflows, with one step or compensation failing in half of them."""

import asyncio
from collections import Counter
from random import Random

import pytest

from rflow.testing import play
from tests.integration.model import happenings, moves, repairs
from tests.integration.model.chains import FIRST, Fault
from tests.integration.model.sequence import Sequence
from tests.integration.model.services import drive
from tests.integration.model.stack import running_stack
from tests.integration.model.tags import slot_of, tags_in
from tests.integration.model.workflows import EFFECTS, THEMES, Drawing
from tests.support.effort import IS_LONG, only_in_soak

pytestmark = pytest.mark.soak

JOBS = "from rflow_sdk import Functions\nfunctions = Functions()\n@functions.step\ndef post(tag: str): pass\n"


def draw_project(dice):
    """It has one run, since `play` knows of no other. For the same reason it has no budget."""
    while True:
        project = Drawing(dice, dice.choice(list(THEMES))).project()
        if len(project.flows) == 1 and len(project.flows[0].lanes) == 1:
            project.budget = None
            return project


async def fail_one(sequence, flow):
    """The key of a step, an item or a compensation that fails from now on."""
    step = sequence.dice.choice(
        [step for step in flow.steps if step.kind in EFFECTS and step.kind not in ("native", "sign")]
        or [None]
    )
    if step is None or sequence.dice.random() < 0.4:
        return None, None
    item = sequence.dice.choice(step.items)
    slot = slot_of(step.number, item, 0)
    sequence.stack.receiver.faults[slot] = "is down"
    for chain in sequence.chains.values():
        await sequence.mine(chain, [chain.call("setFault", slot, Fault.REVERTS, tip=FIRST)])
    return step, f"{step.id}/item/{item}" if item else step.id


def mocks_for(flow, failing, key):
    mocks = {}
    for step in flow.steps:
        if step.kind == "post":
            mocks[step.id] = {"result" if step.is_python else "body": {"ready": True}}
        elif step.kind in ("read", "signal"):
            mocks[step.id] = {"result": 1}
        elif step.is_quoted:
            mocks[step.id] = {"events": [{"name": "Paid", "args": {"quote": 1}}]}
    is_http = failing and failing.kind == "post" and not failing.is_python
    return mocks | ({key: {"status": 503} if is_http else {"error": "it fails"}} if failing else {})


async def compare(stack, seed):
    """The status that both ended in."""
    dice = Random(seed)
    sequence = Sequence(stack, draw_project(dice), dice)
    (flow,) = sequence.project.flows
    await sequence.begin()
    failing, key = await fail_one(sequence, flow)
    await happenings.order(sequence)
    await sequence.go_on(20)
    await repairs.signal(sequence, chance=1)
    await moves.see_through(sequence)
    order = {"id": 1, "amount": sequence.facts.orders[1].amount}
    played = await asyncio.to_thread(
        play, stack.folder / "rflow.yaml", flow.name, order, mocks_for(flow, failing, key)
    )
    story = "\n".join(sequence.story)
    if not sequence.decisions.lineages:
        assert played.status == "skipped", story
        return played.status
    ((subject, lineage),) = sequence.decisions.lineages.items()
    error = lineage.run["error"]
    assert (played.status, played.error and played.error.step_id) == (
        lineage.status,
        error and error["step_id"],
    ), story
    sent = [tags_in(send.to + send.data)[0] for send in played.sends]
    posted = {tags_in(str(call.body))[0] for call in played.calls}
    assert Counter(sent) == Counter(each.payment.tag for each in sequence.facts.payments(subject)), story
    assert posted == {post.tag for made in sequence.facts.posts.values() for post in made}, story
    return played.status


@only_in_soak
async def test_play_and_a_live_run_send_and_call_the_same_and_end_alike(database_url, tmp_path, monkeypatch):
    (tmp_path / "jobs.py").write_text(JOBS)
    async with running_stack(database_url, tmp_path) as stack:
        drive(stack, monkeypatch)
        statuses = {await compare(stack, seed) for seed in range(100 if IS_LONG else 8)}
    assert {"completed", "dead_letter"} <= statuses
