"""What an operator does once a storm is over."""

import time
from collections import Counter

PATIENCE = 60  # with no run ending
LAST_OF_LINEAGE = "SELECT id, status FROM rflow.workflow_runs run WHERE NOT EXISTS (SELECT FROM rflow.workflow_runs WHERE parent_run_id = run.id)"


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
            "SELECT block >= :recent AND NOT EXISTS (SELECT FROM rflow.sends WHERE NOT final) FROM rflow.cursors",
            recent=rig.chain.head - 3,
        )
        if is_read and not left:
            return []
        if decide:
            await decide()
        elif await rig.value("SELECT true FROM rflow.lanes WHERE frozen IS NOT NULL"):
            return ["the signer met a transaction that the journal does not know"]
        if f"__reorg:{storm.workflow}" in incidents:
            await storm.operate(f"workflows/{storm.workflow}/resume")
        for run_id, status in left:
            if verb := {"dead_letter": "retry", "cancelled": "replay"}.get(status):
                await storm.operate(f"runs/{run_id}/{verb}")
        if len(left) != progress:
            progress, since = len(left), time.monotonic()
    return [f"stuck: {Counter(status for _, status in left)}, with the incidents {incidents}"]
