"""What an operator does once a storm is over."""

import asyncio
import json
import time
from collections import Counter

from rflow_engine.restoring import is_from_before
from tests.compat.journal.dumps import load_journal
from tests.system.chaos.storm import LAST_OF_LINEAGE

PATIENCE = 60  # with no run ending


async def recover(rig, storm, decide=None):
    """Does what an operator would on seeing an incident, a dead letter or a run that they had cancelled.

    After a restore, `decide` deals with frozen signers and held payments.
    """
    progress, since = None, time.monotonic()
    while time.monotonic() - since < PATIENCE:
        storm.gossip()
        await storm.block()
        runs, incidents = await rig.sql(LAST_OF_LINEAGE), await rig.open_incidents()
        left = [(run_id, status) for run_id, status in runs if status != "completed"]
        is_read = await rig.value(
            "SELECT min(block) >= :recent AND NOT EXISTS (SELECT FROM rflow.sends WHERE NOT final) FROM rflow.cursors",
            recent=rig.chain.head - 3,
        )
        if is_read and not left:
            return []
        if decide:
            await decide()
        elif await rig.value("SELECT true FROM rflow.lanes WHERE frozen IS NOT NULL"):
            return ["the signer met a transaction that the journal does not know"]
        await storm.mend()
        if len(left) != progress:
            progress, since = len(left), time.monotonic()
    return [f"stuck: {Counter(status for _, status in left)}, with the incidents {incidents}"]


class Restore:
    """The runbook's steps after a restore. `adopted` counts the payments that were found on the chain."""

    def __init__(self, rig, storm, signers=("hot",)):
        self.rig, self.storm, self.signers = rig, storm, signers
        self.adopted = Counter()

    async def put_back(self, backup):
        rig = self.rig
        self.storm.halt()
        await rig.stop("admin", "monitor")
        await rig.sql("DROP SCHEMA rflow CASCADE")
        await load_journal(rig.variables["DATABASE_URL"], backup)
        assert (await rig.command("rflow", "restored")).returncode == 0
        await rig.start("admin", "monitor", RFLOW_LEASE="2s")

    async def recover_signer(self, name, *words):
        """The plan's details, once the command has ended. Blocks go on meanwhile."""
        arguments = ("signers", "recover", name, "--yes", "--json", *words)
        command = asyncio.ensure_future(self.rig.command("rflowctl", *arguments))
        while not command.done():
            self.storm.gossip()
            await self.storm.block()
        ended = command.result()
        assert "PLAN_STALE" in ended.stderr or "INVALID_REQUEST" in ended.stderr or ended.stdout, ended.stderr
        return json.loads(ended.stdout).get("plan", {}).get("details")

    async def decide(self, is_last=False):
        rig = self.rig
        # A recovery reads the chain, which takes seconds.
        is_due = "SELECT EXISTS (SELECT FROM rflow.signer_freezes) OR EXISTS (SELECT FROM rflow.sends WHERE status = 'queued')"
        for name in self.signers if is_last or await rig.value(is_due) else ():
            if details := await self.recover_signer(name):
                self.adopted["by itself"] += len(details["matched"])
                if words := await self.words_on(details["held"]):
                    said = await self.recover_signer(name, *words)
                    self.adopted["held for a person"] += len(words) if said else 0
        # The backup may be from a moment when the storm had a signer frozen. No recovery lifts that.
        reasons = dict(await rig.sql("SELECT name, reason FROM rflow.signer_freezes"))
        if all(map(is_from_before, reasons.values())):
            for name in reasons:
                await self.storm.operate(f"signers/{name}/unfreeze")
        unknown = "SELECT run_id, array_agg(step_key) FROM rflow.sends WHERE effect = 'unknown' AND NOT is_carrier GROUP BY 1"
        for run_id, step_keys in await rig.sql(unknown):
            if (await rig.post(f"runs/{run_id}/retry", confirm=True, paid=step_keys)).is_success:
                self.adopted["of unknown outcome"] += len(step_keys)

    async def words_on(self, held):
        return [f"--paid={each['run_id']}" for each in held]
