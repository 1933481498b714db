"""An empty reply is believed only from a node that has the range."""

import pytest

from tests.support.chain import ALICE
from tests.support.projects import manual, merge, on_order
from tests.support.providers.nodes import Pruned
from tests.support.sending import in_flight
from tests.support.waiting import until

FROM_GENESIS = on_order(
    "{id: pay, send_transaction: <PAY>}",
    trigger="{event: {contract: Emitter, name: Order, network: main, from_block: 1}}",
)


@pytest.fixture
def pruned(rig, chain, proxy):
    """One order is below the provider's line, and one above. Both are far from the head."""
    chain.mine(30)
    chain.order(amount=1)
    chain.mine(30)
    proxy.habits = [Pruned(chain.head)]
    chain.order(amount=2)
    chain.mine(70)
    rig.variables["ARCHIVE"] = chain.url
    return proxy


async def test_what_one_endpoint_has_pruned_is_read_from_the_next(rig, chain, pruned):
    await rig.run(FROM_GENESIS, {"networks": {"main": {"rpc": ["${MAIN_RPC}", "${ARCHIVE}"]}}})
    await rig.runs_in("completed", 2)
    assert (sorted(chain.payments()), await rig.open_incidents()) == ([(ALICE, 1), (ALICE, 2)], [])


async def test_with_no_archive_the_cursor_stays_and_an_incident_says_from_where(rig, chain, pruned):
    project = merge(FROM_GENESIS, on_order("{id: note, set: {}}", "live"))
    await rig.run(project)
    assert "from block 1 on. Add an archive node" in await rig.incident("__history:main")
    chain.order(amount=3)
    await rig.runs_in("completed", workflow="live")
    assert await rig.value("SELECT block FROM rflow.cursors WHERE workflow_name = 'payout'") == 0
    assert "missing_history" in [found["kind"] for found in (await rig.get("doctor"))["findings"]]

    await rig.apply(project, {"networks": {"main": {"rpc": ["${MAIN_RPC}", "${ARCHIVE}"]}}})
    await rig.runs_in("completed", 3, "payout")
    await until(lambda: rig.value("SELECT bool_and(resolved_at IS NOT NULL) FROM rflow.liveness_events"))


async def test_a_wait_does_not_time_out_over_blocks_that_nobody_has(rig, chain, proxy):
    wait = "{event: {contract: Emitter, name: Message, network: main}, timeout: 1h, on_timeout: proceed}"
    await rig.run(on_order(f"{{id: hear, wait_for: {wait}}}"))
    chain.order()
    await rig.runs_in("waiting_event")
    await rig.stop("indexer")
    chain.message()
    chain.pass_time(7200)
    proxy.habits = [Pruned(chain.head)]
    chain.mine(70)
    await rig.start("indexer")
    await rig.incident("__history:main")
    assert await rig.statuses() == ["waiting_event"]


async def test_a_rehearsal_fails_and_does_not_report_no_runs(rig, chain, pruned):
    await rig.apply(FROM_GENESIS)
    await rig.start("admin", "executor")
    await rig.post("rehearsals", workflow="payout", from_block=1, to_block=chain.head)
    assert "archive node" in await until(lambda: rig.value("SELECT error FROM rflow.rehearsals"))


async def test_one_wait_over_pruned_blocks_does_not_stop_the_waits_of_other_workflows(rig, chain, proxy):
    await rig.run(
        manual("{id: hear, wait_for: <WAIT>}", "old"), manual("{id: hear, wait_for: <WAIT>}", "new")
    )
    await rig.trigger("old", id=1)
    await until(lambda: rig.value("SELECT bool_and(joined) FROM rflow.waits"))
    await rig.stop("indexer")
    chain.message(id=9)
    chain.pass_time(1)
    proxy.habits = [Pruned(chain.head)]
    chain.mine(70)
    await rig.start("indexer")
    await rig.incident("__history:main")
    await rig.apply(
        manual("{id: hear, wait_for: <WAIT>}", "old"),
        on_order("{id: hear, wait_for: {event: {contract: Emitter, name: Message, network: main}}}", "live"),
    )
    chain.order()
    await rig.runs_in("waiting_event", workflow="live")
    chain.message(id=2)
    await rig.runs_in("completed", workflow="live")


async def test_a_receipt_that_no_endpoint_has_opens_an_incident_that_asks_for_an_archive(rig, chain, proxy):
    await in_flight(rig)
    await rig.stop("executor")
    chain.mine(2)
    await rig.indexed()
    proxy.habits = [Pruned(chain.head)]
    chain.mine(70)
    await rig.start("executor")
    await until(
        lambda: rig.value(
            "SELECT lowest_unmined IS NOT NULL AND waiting_for IS NOT NULL FROM rflow.lanes, rflow.sends"
        )
    )
    await rig.start("monitor")
    assert "Add an archive node" in await rig.incident("__nonce:hot:main")
