"""What a rehearsed run did, and where the live run of the same trigger did otherwise."""

from collections.abc import Sequence
from typing import Any

from rflow_engine.lineages import step_keys
from rflow_engine.runs.endings import Ending
from rflow_engine.sends.calls import describe_call
from rflow_executor.effects.recording import RecordingEffects
from rflow_executor.rehearsal.simulated_run import SimulatedRun
from rflow_journal import runs
from rflow_journal.base import Connection
from rflow_journal.sends import Send, SendStatus


def report_of(ending: Ending, simulated: SimulatedRun, recording: RecordingEffects) -> dict[str, Any]:
    asked = {step_keys.step_id_of(request.step_key) for request in simulated.approvals}
    steps = {
        str(step_keys.external_id(ending.run.lineage_id, done.step_key)): done.step_key
        for done in simulated.attempts
    }
    return {
        "trigger": ending.run.trigger,
        "matrix": ending.run.matrix,
        "status": ending.status,
        "error": ending.error,
        "steps": [
            {"id": done.step_key, "outcome": done.outcome, "output": done.output, "error": done.error}
            for done in simulated.attempts
        ],
        "sends": [
            {
                "step_id": send.step_key,
                "summary": describe_call(send.call),
                "call": send.call,
                "gas_used": send.output["gas_used"],
                "needs_approval": step_keys.step_id_of(send.step_key) in asked,
            }
            for send in simulated.sends
            if send.status == SendStatus.CONFIRMED
        ],
        "http_calls": recording.calls,
        "notices": [{"step_id": steps.get(notice["external_id"]), **notice} for notice in recording.notices],
    }


async def compare(db: Connection, ending: Ending, simulated: Sequence[Send]) -> dict[str, Any]:
    live = await runs.by_key(db, ending.run.workflow_name, ending.run.trigger_key)
    if live is None:
        return {"live_run_id": None, "differences": []}
    history = await step_keys.history_of(db, live)
    real, would = (
        {send.step_key: send for send in made if send.status == SendStatus.CONFIRMED}
        for made in (history.sends, simulated)
    )
    differences = (
        [] if history.newest.status == ending.status else [f"the live run is {history.newest.status}"]
    )
    for key in {**real, **would}:
        if _payload(real.get(key)) != _payload(would.get(key)):
            differences.append(
                f"in step {key} the live run sent "
                f"{describe_call(real[key].call) if key in real else 'nothing'}"
            )
    return {"live_run_id": history.newest.id, "differences": differences}


def _payload(send: Send | None) -> object:
    return send and (send.chain_id, send.sender, send.to, send.value, send.data)
