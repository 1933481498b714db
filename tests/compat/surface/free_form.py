"""The fields that the OpenAPI document leaves open: each change's result and details, and a rehearsal's report."""

from tests.support.waiting import until

# Below these, the names are the user's own.
_OWN_JSON = ("args", "body", "output", "trigger")


async def free_form_fields(rig, start_executor):
    """Makes each change on a restored journal with only admin and a monitor running, and then rehearses."""
    fields = {}
    async for name, path, body in _changes(rig):
        fields |= dict.fromkeys(_paths(await rig.change(path, reason="pinned", **body), f"{name} reply"), ())
    await start_executor()
    for workflow, given in (("booking", {"name": "n", "amounts": [1]}), ("job", {"amount": 1})):
        started = (await rig.post("rehearsals", workflow=workflow, trigger={"input": given})).json()

        async def report(path=f"rehearsals/{started['id']}"):
            found = await rig.get(path)
            return found["status"] == "done" and found

        fields |= dict.fromkeys(_paths(await until(report), "rehearsal report"), ())
    return fields | dict.fromkeys(_paths(await rig.change("sessions/clean"), "clean reply"), ())


async def _changes(rig):
    """Each change's name, path and body. Its target is chosen once those before it are made."""

    async def run_in(status, workflow="%"):
        query = "SELECT id FROM rflow.workflow_runs WHERE status = :status AND workflow_name LIKE :name ORDER BY seq"
        return await rig.value(query, status=status, name=workflow)

    async def approval():
        return await rig.value("SELECT id FROM rflow.approvals WHERE status = 'pending' ORDER BY seq")

    yield "trigger", "workflows/job/trigger", {"key": "pinned", "input": {"amount": 1}}
    yield "replay", f"runs/{await run_in('completed', 'payout')}/replay", {}
    yield "rollback", f"runs/{await run_in('rollback_failed')}/rollback", {}
    yield "retry", f"runs/{await run_in('failed')}/retry", {}
    yield "retry many", "runs/retry", {"workflow": "job", "status": "dead_letter"}
    yield "wake", f"delays/{await run_in('waiting_delay')}/wake", {}
    yield "cancel", f"runs/{await run_in('waiting_delay', 'last_only')}/cancel", {}
    yield "cancel many", "runs/cancel", {"workflow": "in_turn"}
    yield "cancel a wait", f"waits/{await run_in('waiting_event')}/cancel", {}
    yield "approve", f"approvals/{await approval()}/approve", {}
    yield "reject", f"approvals/{await approval()}/reject", {}
    yield "set a cursor", "cursors/payout/main/set", {"block": 1}
    yield "pause", "workflows/drip/pause", {}
    yield "resume", "workflows/drip/resume", {}
    yield "set a circuit", "circuits/drip/configure", {"enabled": True, "failure_threshold": 9}
    await rig.sql(
        "UPDATE rflow.workflows SET circuit_state = 'open', circuit_opened_at = now() WHERE name = 'drip'"
    )
    yield "reset a circuit", "circuits/drip/reset", {}
    yield "freeze", "signers/hot/freeze", {}
    yield "unfreeze", "signers/hot/unfreeze", {}
    await rig.sql("""UPDATE rflow.networks SET halted = '"a deep reorg"'""")
    yield "resume a network", "networks/main/resume", {}
    yield "test a channel", "channels/ops/test", {}


def _paths(value, path):
    yield path
    if isinstance(value, list):
        for member in value:
            yield from _paths(member, f"{path}[]")
    elif isinstance(value, dict) and not path.endswith(_OWN_JSON):
        for key, member in value.items():
            yield from _paths(member, f"{path}.{key}")
