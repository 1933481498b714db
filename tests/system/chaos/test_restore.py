"""A real dump is taken at a drawn moment of a storm, and restored at its end. The operator follows the runbook."""

import asyncio
import json

import pytest

from tests.compat.journal.dumps import dump_journal
from tests.support.books import reconciled
from tests.support.effort import IS_LONG
from tests.support.every_carrier import paid_amounts
from tests.system.chaos.recovery import Restore, recover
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


@pytest.mark.parametrize("seed", range(1, 6))
async def test_after_a_restore_nothing_is_paid_or_booked_twice(rig, proxy, postgres, service, seed):  # noqa: F811
    await rig.apply(PROJECT)
    await rig.start("admin", "monitor", RFLOW_LEASE="2s")
    first = rig.chain.head + 1
    storm = BackedUpStorm(rig, proxy, postgres, service, seed, None)
    storm.blocks_to_backup = storm.dice.randint(1, 4 * ROUNDS)
    await storm.rage(EVENTS, ROUNDS)
    await storm.calm()

    restore = Restore(rig, storm)
    await restore.put_back(storm.backup)
    for _ in range(30):
        await storm.block()
    await restore.decide()
    assert await recover(rig, storm, restore.decide) == []
    assert paid_amounts(service) == list(range(1, EVENTS + 1))
    assert (
        len({(each.json["id"], each.headers["Idempotency-Key"]) for each in rig.sink.at("/book")}) == EVENTS
    )
    await restore.recover_signer("hot")
    report = await reconciled(rig, first)
    assert report["agrees"] and not report["unasked"], json.dumps(report)
    print(f"seed {seed}: adopted {dict(restore.adopted)}")
