"""A release's own services beside today's, as docs/deployment.md promises under "Upgrading"."""

import asyncio
from collections import Counter

import pytest

from tests.compat.installing import TODAY, install
from tests.compat.journal import ending
from tests.compat.journal.deployment import SERVICES, trigger
from tests.compat.surface.metrics import scrape
from tests.support.chain import ALICE
from tests.support.effort import IS_LONG
from tests.support.waiting import until

pytestmark = [pytest.mark.soak, pytest.mark.skipif(not IS_LONG, reason="it installs a release: `make soak`")]

LEADERS = ("indexer", "executor", "monitor")
BATCH = 20


async def total(rig, process, metric):
    """The sum of a metric's samples in one process."""
    families = await scrape(rig, await process.url())
    return sum(sample.value for family in families for sample in family.samples if sample.name == metric)


class Traffic:
    """Orders and manual jobs, each for an amount of its own."""

    def __init__(self, rig, admins):
        self.rig = rig
        self.admins = admins
        self.amounts = []

    async def send(self):
        """Starts a batch of orders, and a job that is asked of both admins."""
        first = 100 + len(self.amounts)
        job = first + BATCH
        self.amounts += range(first, job + 1)
        self.rig.chain.orders(first, BATCH)
        self.admins.reverse()
        replies = []
        for admin in self.admins:
            self.rig.api.base_url = f"{await admin.url()}/v1"
            replies.append(await trigger(self.rig, "job", f"job {job}", amount=job))
        assert [reply["duplicate"] for reply in replies] == [False, True]

    async def until_paid(self):
        await until(lambda: {(ALICE, amount) for amount in self.amounts} <= set(self.rig.chain.payments()))

    async def until_each_grows(self, *counters):
        """Keeps sending until each (process, metric) is higher than it was."""
        before = [await total(self.rig, *counter) for counter in counters]
        for _ in range(8):
            await self.send()
            await self.until_paid()
            now = [await total(self.rig, *counter) for counter in counters]
            if all(after > earlier for after, earlier in zip(now, before, strict=True)):
                return
        raise AssertionError(f"of {[metric for _, metric in counters]}, some stood still: {before} to {now}")


async def assert_leads(traffic, leaders, followers):
    """The leaders claim, sign and monitor, while the executors of both releases run steps."""
    rig = traffic.rig
    await traffic.until_each_grows(
        (leaders["indexer"], "rflow_runs_claimed_total"),
        (leaders["executor"], "rflow_transactions_signed_total"),
        (leaders["executor"], "rflow_runs_settled_total"),
        (followers["executor"], "rflow_runs_settled_total"),
    )
    await until(lambda: total(rig, leaders["monitor"], "rflow_monitor_leader"))
    assert await total(rig, followers["monitor"], "rflow_monitor_leader") == 0
    assert await total(rig, followers["executor"], "rflow_transactions_signed_total") == 0


async def hand_over(traffic, release, leaders, successors):
    """Replaces the leaders in the middle of a batch, and gives their replicas once the successors lead."""
    await traffic.send()
    for name in LEADERS:
        leaders[name].signal("TERM")
    for name in LEADERS:
        assert await leaders[name].exit_code() == 0
    await traffic.until_each_grows(
        (successors["indexer"], "rflow_runs_claimed_total"),
        (successors["executor"], "rflow_transactions_signed_total"),
    )
    await until(lambda: total(traffic.rig, successors["monitor"], "rflow_monitor_leader"))
    return await release.start(traffic.rig, *LEADERS)


async def test_old_and_new_replicas_share_the_work_and_pay_once(pin, unmigrated, tmp_path):
    rig = unmigrated
    release = install(pin.commit, tmp_path / "release")
    old = await release.start(rig, *SERVICES)
    await asyncio.to_thread(TODAY.run, "rflow", "migrate", **rig.variables)
    new = await TODAY.start(rig, *SERVICES)
    await ending.finish(rig)
    assert await ending.outcome(rig) == pin.read_json("ending.json")
    earlier = rig.chain.payments()

    traffic = Traffic(rig, [old["admin"], new["admin"]])
    await assert_leads(traffic, old, new)
    old = await hand_over(traffic, release, old, new)
    await assert_leads(traffic, new, old)
    new = await hand_over(traffic, TODAY, new, old)
    await assert_leads(traffic, old, new)

    await until(lambda: rig.value("SELECT bool_and(settled_at IS NOT NULL) FROM rflow.workflow_runs"))
    assert Counter(rig.chain.payments()) == Counter(
        [*earlier, *((ALICE, amount) for amount in traffic.amounts)]
    )
    assert rig.chain.nonce() == len(rig.chain.payments())
