"""Edits of the project file, each followed by `apply`."""

from copy import deepcopy

from rflow_engine.workflows.applying import ApplyRefused
from tests.integration.model.workflows import EFFECTS, Drawing


def _change_vars(project, flow, dice):
    project.account += 1
    project.limit = dice.choice([1, 10, 11 - project.limit])


def _move_the_bank(project, flow, dice):
    project.bank = 1 - project.bank


def _rename_a_step(project, flow, dice):
    dice.choice(
        [step for step in flow.steps if step.kind in (*EFFECTS, "wait", "counter", "state")]
    ).renames += 1


def _add_a_step(project, flow, dice):
    drawing = Drawing(dice, "edits")
    step = drawing.post(project) if dice.random() < 0.5 else drawing.send(project, ["main"])
    step.is_added = True
    flow.steps.insert(dice.randint(0, len(flow.steps)), step)


def _remove_a_step(project, flow, dice):
    # Other steps refer to a wait and to a quote, and the oracle counts on the rest of these.
    step = dice.choice(flow.steps)
    if (
        len(flow.steps) > 1
        and step is not flow.quoted
        and step.kind not in ("wait", "counter", "signal", "state")
    ):
        flow.steps.remove(step)


def _rename_the_workflow(project, flow, dice):
    flow.renamed_from = flow.name
    flow.renames += 1


def _replace_the_workflow(project, flow, dice):
    flow.renamed_from = None
    flow.generation = min(flow.generation + 1, 9)


def _rename_a_signer(project, flow, dice):
    project.signers[dice.randrange(2)] += "x"


def _remove_an_approver(project, flow, dice):
    project.approvers = project.approvers[-2:]


_EDITS = {
    _change_vars: 6,
    _move_the_bank: 1,
    _rename_a_step: 3,
    _add_a_step: 1,
    _remove_a_step: 1,
    _rename_the_workflow: 1,
    _replace_the_workflow: 1,
    _rename_a_signer: 2,
    _remove_an_approver: 1,
}


async def edit(sequence):
    dice = sequence.dice
    project = deepcopy(sequence.project)
    flow = dice.choice(project.flows)
    (change,) = dice.choices(list(_EDITS), list(_EDITS.values()))
    change(project, flow, dice)
    sequence.tell(
        f"  {change.__name__}: {flow.name} has {[step.id for step in flow.steps]}, limit {project.limit}"
    )
    try:
        await sequence.apply(project)
    except ApplyRefused as refusal:
        sequence.tell(f"  apply refuses: {refusal}")
        return
    if change is not _change_vars:
        for lineage in sequence.decisions.lineages.values():
            if lineage.promise and lineage.promise.compensate is None:
                lineage.promise = None
