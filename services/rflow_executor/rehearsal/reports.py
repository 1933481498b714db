"""What a rehearsed run did, and where the live run of the same trigger did otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from rflow_engine.lineages import idempotency, step_keys
from rflow_engine.lineages.account import load_account
from rflow_engine.runs.endings import Ending
from rflow_engine.sends.calls import describe_call
from rflow_executor.effects.recording import RecordingEffects
from rflow_executor.rehearsal.simulated_run import SimulatedRun
from rflow_journal import runs, sends
from rflow_journal.base import Connection
from rflow_journal.documents import RehearsedNotice, RehearsedSend, RehearsedStep, RunReport
from rflow_journal.sends import Send
from rflow_journal.statuses import SendStatus


@dataclass(frozen=True)
class Comparison:
    live_run_id: UUID | None
    differences: list[str]


def report_of(
    ending: Ending, simulated: SimulatedRun, recording: RecordingEffects, comparison: Comparison
) -> RunReport:
    """All that one rehearsed run did."""
    asked = {step_keys.step_id_of(request.step_key) for request in simulated.approvals}
    step_by_key = {
        str(idempotency.key_of(ending.run, done.step_key)): done.step_key for done in simulated.attempts
    }
    return RunReport(
        trigger=ending.run.trigger,
        matrix=ending.run.matrix,
        status=ending.status,
        output=ending.output,
        error=ending.error,
        steps=[
            RehearsedStep(id=done.step_key, outcome=done.outcome, output=done.output, error=done.error)
            for done in simulated.attempts
        ],
        sends=[
            RehearsedSend(
                step_id=send.step_key,
                summary=describe_call(send.call),
                call=send.call,
                gas_used=send.output.get("gas_used", 0),
                needs_approval=step_keys.step_id_of(send.step_key) in asked,
            )
            for send in simulated.sends
            if send.status == SendStatus.CONFIRMED and send.output
        ],
        http_calls=recording.calls,
        notices=[
            RehearsedNotice(
                step_id=step_by_key.get(alert.key),
                external_id=alert.key,
                channel=channel,
                severity=alert.severity,
                message=alert.message,
            )
            for channel, alert in recording.notices
        ],
        live_run_id=comparison.live_run_id,
        differences=comparison.differences,
    )


async def compare(db: Connection, ending: Ending, simulated: Sequence[Send]) -> Comparison:
    """Where the live run of the same trigger, if there is one, did otherwise."""
    live = await runs.by_key(db, ending.run.workflow_name, ending.run.trigger_key)
    if live is None:
        return Comparison(None, [])
    account = await load_account(db, live)
    real = _confirmed(account.history.sends)
    would = _confirmed(simulated)
    differences = (
        [] if account.newest.status == ending.status else [f"the live run is {account.newest.status}"]
    )
    for key in {**real, **would}:
        if _payload(real.get(key)) != _payload(would.get(key)):
            differences.append(
                f"in step {key} the live run sent "
                f"{describe_call(real[key].call) if key in real else 'nothing'}"
            )
    return Comparison(account.newest.id, differences)


def _payload(send: Send | None) -> object:
    if send and send.sweep:  # how much it found depends on what came before its turn
        return (send.chain_id, send.sender, send.to, send.recipient)
    return send and (send.chain_id, send.call["sender"], send.to, send.value, send.data)


def _confirmed(made: Sequence[Send]) -> dict[str, Send]:
    return {send.step_key: send for send in made if sends.may_have_paid(send) and not send.is_top_up}
