"""One short seed by default. `make chaos` runs twenty long ones and the sabotages."""

import sys
from collections import Counter
from pathlib import Path

import pytest

from rflow.local.anvil import running_anvil
from tests.support.carriers import SPARE, SPARE_KEY, transfer
from tests.support.chain import HOT, SUPPLY, Chain
from tests.support.effort import IS_LONG
from tests.support.projects import declared, merge, on_order
from tests.support.safe_service import API_KEY, SafeService
from tests.support.safes import Safe
from tests.support.sink import serving
from tests.system.chaos.recovery import recover
from tests.system.chaos.storm import DEEPEST_REORG, Storm

pytestmark = pytest.mark.usefixtures("forks")

SEEDS, EVENTS, ROUNDS = (range(1, 21), 500, 22) if IS_LONG else ([1], 100, 11)
BATCH = "batch: {max: 10, wait: 500ms, via: Via}"
# Each order's id picks one of these.
WAYS = [
    ("hot", ""),
    ("hot", BATCH),
    ("desk", ""),
    ("desk", BATCH),
    ("treasury", ""),
    ("treasury", BATCH),
    ("board", BATCH),
]
STEPS = [
    f"{{id: pay{place}, if: '${{{{ trigger.args.id % {len(WAYS)} == {place} }}}}', {transfer(signer, 'trigger.args.to', 'trigger.args.amount', more)}}}"
    for place, (signer, more) in enumerate(WAYS)
]
PROJECT = merge(
    on_order(
        f'[{{id: book, http_call: {{url: "${{{{ vars.sink }}}}/book", body: {{}}}}}}, {", ".join(STEPS)}]'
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


@pytest.fixture
def chain():
    with running_anvil("--accounts", "3") as url:
        yield Chain(url)


@pytest.fixture
async def service(rig, chain):
    """That of a Safe, after declaring every kind of signer."""
    safe, via = Safe(chain), chain.deploy("Spreader")
    safe.enable(HOT)
    chain.rpc("anvil_setBalance", SPARE, hex(10**24))
    for address in (SPARE, safe.address):
        chain.give(address, SUPPLY)
    for address in (HOT, SPARE):
        chain.act_as(address, chain.token.functions.approve(via.address, SUPPLY))
    signers = f"""signers:
        spare: {{private_key: "${{SPARE_KEY}}"}}
        desk: {{pool: [hot, spare]}}
        treasury: {{safe: {{address: "{safe.address}", module: hot}}}}
        board: {{safe: {{address: "{safe.address}", proposer: hot, service: "${{SAFE_SERVICE}}", api_key: "${{SAFE_KEY}}"}}}}
    """
    rig.base = merge(rig.base, declared(Via=via), signers)
    service = SafeService(safe)
    async with serving(service.handle) as url:
        rig.variables |= {"SPARE_KEY": SPARE_KEY, "SAFE_SERVICE": url, "SAFE_KEY": API_KEY}
        yield service


async def weather(rig, proxy, postgres, service, seed, sabotage=None):
    """What the audit finds wrong. Orders and payments are both read from the chain."""
    chain, program = (
        rig.chain,
        sabotage and [sys.executable, Path(__file__).with_name("sabotaged.py"), sabotage],
    )
    await rig.apply(PROJECT)
    await rig.start("admin", "monitor", RFLOW_LEASE="2s")
    storm = Storm(rig, proxy, postgres, service, seed, program)
    await storm.rage(EVENTS, ROUNDS)
    await storm.calm()
    wrong = await recover(rig, storm)
    ordered = Counter(log["args"]["amount"] for log in chain.emitter.events.Order.get_logs(from_block=0))
    paid = Counter(
        amount for payer in (HOT, SPARE, service.safe.address) for _, amount in chain.payments(by=payer)
    )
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
