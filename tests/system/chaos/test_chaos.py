"""One short seed by default. `make chaos` runs twenty long ones and the sabotages."""

import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from rflow.local.anvil import running_anvil
from tests.support.chain import Chain
from tests.support.effort import IS_LONG
from tests.support.projects import merge, on_order
from tests.system.chaos.storm import DEEPEST_REORG, Storm

pytestmark = pytest.mark.usefixtures("forks")

SEEDS, EVENTS, ROUNDS = (range(1, 21), 500, 22) if IS_LONG else ([1], 100, 11)
PATIENCE = 60  # with no run ending
PROJECT = merge(
    on_order(
        '[{id: book, http_call: {url: "${{ vars.sink }}/book", body: {}}}, {id: pay, send_transaction: <PAY>}]'
    ),
    {
        "networks": {
            "main": {
                "confirmations": 1,
                "max_reorg_depth": 3 * DEEPEST_REORG,
                "poll_interval": "200ms",
                "gas": {"bump_after": "1s", "max_fee": "100 gwei"},
            }
        }
    },
    "config: {monitoring: {interval: 1s}}",
)
LAST_OF_LINEAGE = "SELECT id, status FROM rflow.workflow_runs run WHERE NOT EXISTS (SELECT FROM rflow.workflow_runs WHERE parent_run_id = run.id)"


@pytest.fixture
def chain():
    with running_anvil("--accounts", "3") as url:
        yield Chain(url)


async def recover(rig, storm):
    """Does what an operator would on seeing an incident, a dead letter or a run that they had cancelled."""
    progress, since = None, time.monotonic()
    while time.monotonic() - since < PATIENCE:
        storm.gossip()
        await storm.block()
        runs, incidents = await rig.sql(LAST_OF_LINEAGE), await rig.open_incidents()
        left = [(run_id, status) for run_id, status in runs if status != "completed"]
        is_read = await rig.value(
            "SELECT block >= :recent AND NOT EXISTS (SELECT FROM rflow.sends WHERE NOT final) FROM rflow.cursors",
            recent=rig.chain.head - 3,
        )
        if is_read and not left:
            return []
        if "__frozen:hot" in incidents and await rig.value("SELECT frozen FROM rflow.lanes"):
            return ["the signer met a transaction that the journal does not know"]
        if "__reorg:payout" in incidents:
            await storm.operate("workflows/payout/resume")
        for run_id, status in left:
            if verb := {"dead_letter": "retry", "cancelled": "replay"}.get(status):
                await storm.operate(f"runs/{run_id}/{verb}")
        if len(left) != progress:
            progress, since = len(left), time.monotonic()
    return [f"stuck: {Counter(status for _, status in left)}, with the incidents {incidents}"]


async def weather(rig, proxy, postgres, seed, sabotage=None):
    """What the audit finds wrong. Orders and payments are both read from the chain."""
    chain, program = (
        rig.chain,
        sabotage and [sys.executable, Path(__file__).with_name("sabotaged.py"), sabotage],
    )
    await rig.apply(PROJECT)
    await rig.start("admin", "monitor", RFLOW_LEASE="2s")
    storm = Storm(rig, proxy, postgres, seed, program)
    await storm.rage(EVENTS, ROUNDS)
    await storm.calm()
    wrong = await recover(rig, storm)
    ordered = Counter(log["args"]["amount"] for log in chain.emitter.events.Order.get_logs(from_block=0))
    paid = Counter(amount for _, amount in chain.payments())
    nonces = [
        nonce
        for (nonce,) in await rig.sql("SELECT nonce FROM rflow.sends WHERE nonce IS NOT NULL ORDER BY nonce")
    ]
    journaled = {tx_hash for (tx_hash,) in await rig.sql("SELECT tx_hash FROM rflow.send_attempts")}
    findings = {
        "paid twice": sorted(paid - ordered),
        "never paid": sorted(ordered - paid),
        "nonce gap": sorted(set(nonces) ^ set(range(chain.nonce()))),
        "broadcast before it was journaled": sorted({tx.hash for tx in storm.pool.offered} - journaled),
    }
    assert ordered.total() == EVENTS
    counts = {
        "events": EVENTS,
        **storm.done,
        "no-ops mined": await rig.value("SELECT count(*) FROM rflow.sends WHERE status = 'replaced'"),
    }
    counts["runs started over"] = await rig.value("SELECT count(*) FROM rflow.workflow_runs WHERE life > 0")
    wrong += [f"{what}: {len(found)}, such as {found[:3]}" for what, found in findings.items() if found]
    print(f"seed {seed}, {sabotage or 'no'} sabotage: {counts} {wrong}")
    return wrong


@pytest.mark.parametrize("seed", SEEDS)
async def test_every_event_is_paid_exactly_once(rig, proxy, postgres, seed):
    assert await weather(rig, proxy, postgres, seed) == []


if IS_LONG:

    @pytest.mark.parametrize(
        ("sabotage", "finding"),
        [("claim gate", "paid twice"), ("write-ahead", "broadcast before it was journaled")],
    )
    async def test_a_broken_safeguard_is_caught(rig, proxy, postgres, sabotage, finding):
        if sabotage == "claim gate":
            await rig.sql(
                "ALTER TABLE rflow.workflow_runs DROP CONSTRAINT workflow_runs_workflow_name_trigger_key_key"
            )
        assert finding in str(await weather(rig, proxy, postgres, 1, sabotage))
