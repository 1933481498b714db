"""Sees a restored journal's runs through.

The release did this too when it was pinned, so its outcome says what today's code must do.
"""

from tests.compat.journal.deployment import step_calls
from tests.support.waiting import until

_OPEN_RUNS = (
    "SELECT workflow_name, status FROM rflow.workflow_runs WHERE settled_at IS NULL OR status = 'orphaned'"
)


async def finish(rig):
    """Gives each run what it waits for, and repairs each that failed. The services must be running."""
    chain = rig.chain
    chain.mine()
    chain.mine_on_demand(True)
    for raw in chain.record["reorged_out"]:
        chain.resend(raw)
    chain.message(7, 42)
    chain.message(8, 43)
    for run_id, status in await rig.sql("SELECT id, status FROM rflow.workflow_runs ORDER BY seq"):
        if status in ("dead_letter", "failed"):
            await rig.change(f"runs/{run_id}/retry")
        elif status == "rollback_failed":
            await rig.change(f"runs/{run_id}/rollback", reason="user_request")

    async def is_finished():
        await rig.skip_delays()
        for (approval_id,) in await rig.sql("SELECT id FROM rflow.approvals WHERE status = 'pending'"):
            await rig.change(f"approvals/{approval_id}/approve")
        return not await rig.sql(_OPEN_RUNS)

    try:
        await until(is_finished)
    except AssertionError:
        raise AssertionError(f"these runs did not finish: {await rig.sql(_OPEN_RUNS)}") from None


async def outcome(rig):
    """What the chain, the sink and the journal have seen, as sorted lines.

    Runs of `blocks` and `clock` are left out, since their number depends on timing.
    """
    runs = await rig.sql("""
        SELECT concat_ws(' ', id, workflow_name, status) FROM rflow.workflow_runs
        WHERE workflow_name NOT IN ('blocks', 'clock')
    """)
    sends = await rig.sql(
        "SELECT concat_ws(' ', run_id, step_key, external_id) FROM rflow.sends WHERE status = 'confirmed'"
    )
    approvals = await rig.sql(
        "SELECT concat_ws(' ', run_id, step_key, call_digest, status) FROM rflow.approvals"
    )
    return {
        "payments": sorted(f"{to} {amount}" for to, amount in rig.chain.payments()),
        "calls": step_calls(rig.sink),
        "runs": sorted(line for (line,) in runs),
        "sends": sorted(line for (line,) in sends),
        "approvals": sorted(line for (line,) in approvals),
    }
