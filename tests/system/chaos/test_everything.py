"""Every job at once, through an upgrade, a failover and, in each even seed, a restore. `make chaos` runs it."""

import asyncio
import os
import sys
from pathlib import Path

import pytest

from rflow.local.anvil import running_anvil
from tests.compat.installing import TODAY, install
from tests.compat.journal.dumps import dump_journal
from tests.compat.pins import all_pins
from tests.support import deposits
from tests.support.books import reconciled
from tests.support.chain import Chain
from tests.support.effort import IS_LONG
from tests.support.every_carrier import every_signer
from tests.system.chaos import audit
from tests.system.chaos.everything import ADDRESSES, JOBS, PAYMENTS_IN_A_SHARE, EverythingStorm
from tests.system.chaos.recovery import Restore, recover

pytestmark = [
    pytest.mark.usefixtures("forks"),
    pytest.mark.skipif(not IS_LONG, reason="it takes over an hour: `make chaos`"),
]
SEEDS = [int(each) for each in os.environ.get("SEEDS", "").split()] or range(1, 21)
SHARES, ROUNDS = 20, 20


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return install(all_pins()[-1].commit, tmp_path_factory.mktemp("release"))


@pytest.fixture
def database_url(cluster):
    return cluster.url


@pytest.fixture
def chain():
    with running_anvil("--accounts", "3", "--gas-limit", "1000000000") as url:
        yield Chain(url)


class CheckedRestore(Restore):
    def __init__(self, rig, storm):
        super().__init__(rig, storm, ("hot", "deposits"))
        self.held = set()

    async def words_on(self, held):
        """The operator looks each one up on the chain."""
        made, words = audit.paid(self.storm), []
        query = "SELECT network, amount FROM rflow.sends WHERE run_id = :run AND step_key = :step ORDER BY seq DESC"
        for each in held:
            payment = tuple((await self.rig.sql(query, run=each["run_id"], step=each["step_id"]))[0])
            is_sweep = each["workflow"] == "credit"
            self.held |= set() if is_sweep else {payment}
            words.append(
                f"--{'paid' if payment in made and not is_sweep else 'unpaid'}={each['run_id']}:{each['step_id']}"
            )
        return words


async def runs_under_way(rig, storm):
    """How many there are, as soon as there are any."""
    for _ in range(300):
        await storm.block()
        if count := await rig.value("SELECT count(*) FROM rflow.workflow_runs WHERE settled_at IS NULL"):
            return count
    raise AssertionError("no order became a run")


async def upgrade_in_mid_run(rig, storm, release, first_base, shares):
    """The release pays its orders until it is killed, a replica at a time, with today's services beside it."""
    whole_base, rig.base = rig.base, first_base
    await asyncio.to_thread(release.run, "rflow", "migrate", **rig.variables)
    await asyncio.to_thread(
        release.run, "rflow", "apply", "-c", rig.write(storm.first_project), **rig.variables
    )
    old = [rig.spawn(name, program=[release.bin / "rflow"]) for name in ("indexer", "executor")]
    await rig.cursors_placed()
    for chain in (rig.chain, storm.far):
        chain.mine_on_demand(False)
    first = shares // 2 * JOBS["legacy"][1]
    storm.emit("legacy", first)
    while not rig.chain.nonce():
        await storm.block()
    await asyncio.to_thread(TODAY.run, "rflow", "migrate", **rig.variables)
    storm.start()
    for process in storm.dice.sample(old, 2):
        storm.emit("legacy", first // 2)
        storm.done["runs under way at the upgrade"] += await runs_under_way(rig, storm)
        process.kill()
    while await rig.value("SELECT true FROM rflow.heartbeats WHERE version IS NULL AND expires_at > now()"):
        await storm.block()
    rig.base = whole_base
    await rig.apply(storm.whole_project)


async def restore_and_recover(rig, storm):
    restore = CheckedRestore(rig, storm)
    await restore.put_back(storm.backup)
    known = "SELECT count(*) FROM rflow.sends WHERE nonce IS NOT NULL AND amount > 0 AND sweep IS NULL AND NOT is_carrier"
    storm.done["paid, and unknown to the backup"] = audit.paid(storm).total() - await rig.value(known)
    pairs = [{"address": address, "key": key} for address, key in storm.customers.items()]
    await rig.change("address-sets/customers/add", addresses=pairs, resume=True)
    storm.answer_all_again()
    # As the runbook says, until the runs have gone as far as their sends.
    on_their_way = """SELECT EXISTS (SELECT FROM rflow.cursors WHERE block < :restored_at)
        OR EXISTS (SELECT FROM rflow.workflow_runs WHERE status IN ('queued', 'running', 'waiting_event'))"""
    restored_at = rig.chain.head
    for _ in range(300):
        await storm.block()
        await storm.mend()
        if not await rig.value(on_their_way, restored_at=restored_at):
            break
    await restore.decide()
    wrong = await recover(rig, storm, restore.decide)
    await restore.decide(is_last=True)
    storm.done["held for a person"] = len(restore.held) + restore.adopted["of unknown outcome"]
    return wrong


@pytest.fixture
def first_base(rig):
    """The project's base, before other fixtures add what the first release does not know."""
    return rig.base


@pytest.fixture
async def weather(rig, first_base, far_chain, proxy, cluster, release):
    far = far_chain

    async def run(seed, shares, *sabotages):
        """What the audit finds wrong, by its kind."""
        program = sabotages and [
            sys.executable,
            Path(__file__).with_name("sabotaged.py"),
            ",".join(sabotages),
        ]
        storm = EverythingStorm(rig, proxy, cluster, service, far, seed, program or None)
        firsts = {"main": rig.chain.head + 1, "far": far.head + 1}
        far.mine(10)
        await upgrade_in_mid_run(rig, storm, release, first_base, shares)
        await rig.start("admin", "monitor", RFLOW_LEASE="2s")
        await storm.restart_functions()
        await deposits.ready(rig)
        storm.customers = {await deposits.derive(rig, number): str(number) for number in range(ADDRESSES)}
        storm.rounds_to_backup = 0 if seed % 2 else storm.dice.randint(1, ROUNDS - 1)
        await storm.rage(shares, ROUNDS)
        await storm.calm()
        storm.done["paid while the faults lasted"] = audit.paid(storm).total()
        stuck = await (restore_and_recover(rig, storm) if storm.backup else recover(rig, storm))

        (counter,) = (await rig.get("values", workflow="bridge"))["items"]
        found = {"stuck": stuck, **audit.findings(storm, counter["value"]), "not reconciled": []}
        for network, first in firsts.items():
            report = await reconciled(rig, first, network=network)
            found["not reconciled"] += report["differences"] + report["unchecked"]
        if not storm.backup:
            journaled = {tx_hash for (tx_hash,) in await rig.sql("SELECT tx_hash FROM rflow.send_attempts")}
            found["broadcast before it was journaled"] = sorted(
                {tx.hash for tx in storm.pool.offered} - journaled
            )
        assert stuck or audit.owed(storm).total() == shares * PAYMENTS_IN_A_SHARE
        once = sum(times == 1 for times in audit.paid(storm).values())
        wrong = {kind: f"{len(each)}, such as {each[:3]}" for kind, each in found.items() if each}
        print(f"seed {seed}: {once} paid once. {dict(storm.done)} {wrong}")
        return wrong

    async with every_signer(rig) as service:
        yield run


@pytest.mark.parametrize("seed", SEEDS)
async def test_every_job_pays_exactly_once_and_the_books_agree(weather, rig, cluster, seed):
    try:
        assert await weather(seed, SHARES) == {}
    except Exception:
        # It may not fail again, so the journal and the chain stay beside the services' logs.
        (rig.folder / "journal.sql").write_text(dump_journal(cluster.primary, cluster.url))
        (rig.folder / "chain.json.gz").write_bytes(bytes.fromhex(rig.chain.rpc("anvil_dumpState")[2:]))
        raise


@pytest.mark.skipif("SEEDS" in os.environ, reason="only some seeds are asked for")
@pytest.mark.parametrize(
    ("seed", "sabotages"),
    [
        (
            1,
            {
                "batch proof": "paid twice",
                "signal": "paid without its signal or its order",
                "gas mark": "credited twice, or for nothing",
            },
        ),
        (1, {"proposal": "paid twice", "counter": "miscounted"}),
        (2, {"keys": "a Python step changed its key", "fee shares": "not reconciled"}),
    ],
)
async def test_each_broken_safeguard_is_caught(weather, seed, sabotages):
    assert set(sabotages.values()) <= (await weather(seed, 4, *sabotages)).keys()
