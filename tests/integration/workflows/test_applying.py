"""Renaming workflows, and applying ones that would read another's history."""

import pytest

from rflow_engine.workflows.applying import ApplyRefused
from tests.support.chain import ALICE
from tests.support.projects import on_order

PAY = "{id: pay, send_transaction: <PAY>}"


def from_genesis(name, steps=PAY, **options):
    return on_order(
        steps,
        name,
        trigger="{event: {contract: Emitter, name: Order, network: main, from_block: 0}}",
        **options,
    )


async def test_a_rename_carries_claims_cursors_and_runs_over(rig, chain):
    steps = f"[{{id: nap, if: '${{{{ trigger.args.id == 2 }}}}', delay: 1h}}, {PAY}]"
    await rig.run(from_genesis("old", steps))
    chain.orders(1, 2)
    await rig.runs_in("completed")
    await rig.apply(from_genesis("new", steps, renamed_from="old"))
    await rig.apply(from_genesis("new", steps, renamed_from="old"), "vars: {again: 1}")
    await rig.sql("UPDATE rflow.cursors SET block = 0, version = version + 1")
    await rig.runs_in("waiting_delay")
    await rig.skip_delays()
    chain.orders(3, 1)
    await rig.runs_in("completed", 3, "new")
    await rig.indexed()
    assert sorted(chain.payments()) == [(ALICE, 1), (ALICE, 2), (ALICE, 3)]


async def test_a_sender_cannot_read_anothers_history_unasked(rig, chain):
    await rig.run(from_genesis("old"))
    chain.orders(1, 1)
    await rig.runs_in("completed")
    with pytest.raises(ApplyRefused, match="--allow-history"):
        await rig.apply(from_genesis("new"))
    await rig.apply(from_genesis("reader", "{id: note, set: {}}"), on_order(PAY, "new"))
    chain.orders(2, 1)
    await rig.runs_in("completed", 1, "new")
    with pytest.raises(ApplyRefused, match="old sends"):  # it would come back behind new
        await rig.apply(from_genesis("old"))
    assert len(chain.payments()) == 2
    await rig.apply(from_genesis("old"), allow_history=True)
    await rig.runs_in("completed", 2, "old")
