"""A real dump is taken at a drawn moment of a storm, and restored at its end. The operator follows the runbook."""

import asyncio
import json
from collections import Counter

import pytest

from rflow_engine.restoring import is_from_before
from tests.compat.journal.dumps import dump_journal, load_journal
from tests.support.books import reconciled
from tests.support.effort import IS_LONG
from tests.support.every_carrier import paid_amounts
from tests.system.chaos.recovery import recover
from tests.system.chaos.storm import Storm
from tests.system.chaos.test_chaos import PROJECT, chain, service  # noqa: F401

pytestmark = [
    pytest.mark.usefixtures("forks"),
    pytest.mark.skipif(not IS_LONG, reason="it takes minutes: `make chaos`"),
]
EVENTS, ROUNDS = 200, 11


class BackedUpStorm(Storm):
    backup = None
    blocks_to_backup = 0

    async def block(self):
        await super().block()
        self.blocks_to_backup -= 1
        if self.blocks_to_backup == 0:
            self.backup = await asyncio.to_thread(
                dump_journal, self.postgres, self.rig.variables["DATABASE_URL"]
            )


async def recover_signers(rig, storm, *words):
    """The plan's details, once the command has ended. Blocks go on meanwhile."""
    command = asyncio.ensure_future(
        rig.command("rflowctl", "signers", "recover", "hot", "--yes", "--json", *words)
    )
    while not command.done():
        storm.gossip()
        await storm.block()
    ended = command.result()
    assert "PLAN_STALE" in ended.stderr or "INVALID_REQUEST" in ended.stderr or ended.stdout, ended.stderr
    return json.loads(ended.stdout).get("plan", {}).get("details")


async def lift_freezes_from_before(rig, storm):
    """The backup may be from a moment when the storm had a signer frozen. No recovery lifts that."""
    reasons = dict(await rig.sql("SELECT name, reason FROM rflow.signer_freezes"))
    if all(map(is_from_before, reasons.values())):
        for name in reasons:
            await storm.operate(f"signers/{name}/unfreeze")


@pytest.mark.parametrize("seed", range(1, 6))
async def test_after_a_restore_nothing_is_paid_or_booked_twice(rig, proxy, postgres, service, seed):  # noqa: F811
    await rig.apply(PROJECT)
    await rig.start("admin", "monitor", RFLOW_LEASE="2s")
    first = rig.chain.head + 1
    storm = BackedUpStorm(rig, proxy, postgres, service, seed, None)
    storm.blocks_to_backup = storm.dice.randint(1, 4 * ROUNDS)
    await storm.rage(EVENTS, ROUNDS)
    await storm.calm()

    storm.halt()
    await rig.stop("admin", "monitor")
    await rig.sql("DROP SCHEMA rflow CASCADE")
    await load_journal(rig.variables["DATABASE_URL"], storm.backup)
    known = await rig.value("SELECT count(*) FROM rflow.sends WHERE nonce IS NOT NULL AND NOT is_carrier")
    paid_before = len(paid_amounts(service))
    assert (await rig.command("rflow", "restored")).returncode == 0
    await rig.start("admin", "monitor", RFLOW_LEASE="2s")
    for _ in range(30):
        await storm.block()

    adopted = Counter()

    async def decide():
        if details := await recover_signers(rig, storm):
            adopted["by itself"] += len(details["matched"])
            await lift_freezes_from_before(rig, storm)
            if held := details["held"]:
                said = await recover_signers(rig, storm, *(f"--paid={each['run_id']}" for each in held))
                adopted["on a word"] += len(said["matched"]) if said else 0
        unknown = "SELECT run_id, step_key FROM rflow.sends WHERE effect = 'unknown' AND NOT is_carrier"
        for run_id, step_key in await rig.sql(unknown):
            adopted["unknown"] += (
                await rig.post(f"runs/{run_id}/retry", confirm=True, paid=[step_key])
            ).is_success

    await decide()
    assert await recover(rig, storm, decide) == []
    assert paid_amounts(service) == list(range(1, EVENTS + 1))
    assert (
        len({(each.json["id"], each.headers["Idempotency-Key"]) for each in rig.sink.at("/book")}) == EVENTS
    )
    await recover_signers(rig, storm)
    report = await reconciled(rig, first)
    assert report["agrees"] and not report["unasked"], json.dumps(report)
    print(f"seed {seed}: the backup knew {known} of {paid_before} payments. Adopted: {dict(adopted)}")
