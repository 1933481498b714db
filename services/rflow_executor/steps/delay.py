"""`delay`."""

from rflow_executor.runner.attempt import Attempt, Done, Parked
from rflow_executor.runner.handler import Handler
from rflow_journal.chain_delays import NEVER, ChainDelay
from rflow_journal.statuses import RunStatus
from rflow_project.actions.delay import Delay
from rflow_values.durations import to_duration
from rflow_values.times import to_time


async def perform(attempt: Attempt, delay: Delay) -> Done | Parked:
    if attempt.state:  # the driver comes back only once the time is up, or an operator has cut it short
        block = {"network": delay.network, "block_number": attempt.state.get("block_number")}
        return Done(block if delay.network else {})
    if delay.network:
        until = attempt.field(delay, "until", to_time)
        awaited = ChainDelay(attempt.run.id, attempt.project.network(delay.network).chain_id, until)
        state = {"network": delay.network, "block_time": until}
        return Parked(RunStatus.WAITING_DELAY, state, NEVER, new_delay=awaited)
    if delay.until is None:
        wake_at = attempt.now + attempt.field(delay, "duration", to_duration)
    else:
        wake_at = attempt.field(delay, "until", to_time)
    return (
        Done({}) if wake_at <= attempt.now else Parked(RunStatus.WAITING_DELAY, {"until": wake_at}, wake_at)
    )


HANDLER = Handler(Delay, perform, is_underway=lambda attempt: True)
