"""One short seed by default. `make chaos` runs three longer ones and the sabotages."""

import sys
from collections import Counter
from pathlib import Path

import pytest

from rflow.local.anvil import running_anvil
from tests.support.books import reconciled
from tests.support.carriers import SPARE
from tests.support.chain import HOT, Chain
from tests.support.effort import IS_LONG
from tests.support.every_carrier import BOOK_ORDER, STEPS, every_signer, paid_amounts
from tests.support.projects import merge, on_order
from tests.system.chaos.recovery import recover
from tests.system.chaos.storm import DEEPEST_REORG, Storm

pytestmark = pytest.mark.usefixtures("forks")

SEEDS, EVENTS, ROUNDS = (range(1, 4), 500, 22) if IS_LONG else ([1], 100, 11)
PROJECT = merge(
    on_order(f"[{BOOK_ORDER}, {', '.join(STEPS)}]"),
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


@pytest.fixture
def chain():
    with running_anvil("--accounts", "3") as url:
        yield Chain(url)


@pytest.fixture
async def service(rig, chain):
    async with every_signer(rig) as service:
        yield service


async def weather(rig, proxy, postgres, service, seed, sabotage=None):
    """What the audit finds wrong. Orders and payments are both read from the chain."""
    chain, program = (
        rig.chain,
        sabotage and [sys.executable, Path(__file__).with_name("sabotaged.py"), sabotage],
    )
    await rig.apply(PROJECT)
    await rig.start("admin", "monitor", RFLOW_LEASE="2s")
    first = chain.head + 1
    storm = Storm(rig, proxy, postgres, service, seed, program)
    await storm.rage(EVENTS, ROUNDS)
    await storm.calm()
    wrong = await recover(rig, storm)
    ordered = Counter(log["args"]["amount"] for log in chain.emitter.events.Order.get_logs(from_block=0))
    paid = Counter(paid_amounts(service))
    nonces = {tuple(row) for row in await rig.sql("SELECT sender, nonce FROM rflow.sends WHERE nonce >= 0")}
    # The Safe's first nonce enabled its module.
    used = {(key, nonce) for key in (HOT, SPARE) for nonce in range(chain.nonce(key))}
    used |= {(service.safe.address, nonce) for nonce in range(1, service.safe.nonce)}
    journaled = {tx_hash for (tx_hash,) in await rig.sql("SELECT tx_hash FROM rflow.send_attempts")}
    findings = {
        "paid twice": sorted(paid - ordered),
        "never paid": sorted(ordered - paid),
        "nonce gap": sorted(nonces ^ used),
        "broadcast before it was journaled": sorted({tx.hash for tx in storm.pool.offered} - journaled),
    }
    assert ordered.total() == EVENTS
    if not (wrong or sabotage):
        report = await reconciled(rig, first)
        findings["not reconciled"] = report["differences"] + report["unchecked"] + report["unasked"]
        booked = await rig.get("ledger/summary", token="Token")
        assert sum(int(each["raw_amount"]) for each in booked["items"]) == sum(paid.elements())
    counts = {
        "events": EVENTS,
        **storm.done,
        "no-ops mined": await rig.value(
            "SELECT count(*) FROM rflow.sends WHERE status = 'replaced' AND nonce >= 0"
        ),
        **dict(
            await rig.sql(
                "SELECT carriage || 's', count(*) FROM rflow.sends WHERE is_carrier AND nonce >= 0 GROUP BY 1"
            )
        ),
    }
    counts["runs started over"] = await rig.value("SELECT count(*) FROM rflow.workflow_runs WHERE life > 0")
    wrong += [f"{what}: {len(found)}, such as {found[:3]}" for what, found in findings.items() if found]
    print(f"seed {seed}, {sabotage or 'no'} sabotage: {counts} {wrong}")
    return wrong


@pytest.mark.parametrize("seed", SEEDS)
async def test_every_event_is_paid_exactly_once(rig, proxy, postgres, service, seed):
    assert await weather(rig, proxy, postgres, service, seed) == []


if IS_LONG:

    @pytest.mark.parametrize(
        ("sabotage", "finding"),
        [("claim gate", "paid twice"), ("write-ahead", "broadcast before it was journaled")],
    )
    async def test_a_broken_safeguard_is_caught(rig, proxy, postgres, service, sabotage, finding):
        if sabotage == "claim gate":
            await rig.sql(
                "ALTER TABLE rflow.workflow_runs DROP CONSTRAINT workflow_runs_workflow_name_trigger_key_key"
            )
        assert finding in str(await weather(rig, proxy, postgres, service, 1, sabotage))
