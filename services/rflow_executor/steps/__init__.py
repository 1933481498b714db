"""The actions, one module each."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from rflow_executor.runner.attempt import Attempt, Done, Parked, Skipped
from rflow_executor.steps import compute, delay, http_call, notify, read, send_transaction, wait_for


@dataclass(frozen=True)
class Action:
    perform: Callable[[Attempt, Any], Awaitable[Done | Skipped | Parked]]
    # Whether it reaches outside. Earlier results are committed before one that does.
    has_effects: bool = True
    # Whether a parked attempt is past the point where a pause or an edit can hold it.
    is_underway: Callable[[Attempt], bool] = lambda attempt: False


ACTIONS = {
    "send_transaction": Action(send_transaction.perform, is_underway=send_transaction.is_underway),
    "read": Action(read.perform),
    "http_call": Action(http_call.perform),
    "set": Action(compute.set_values, has_effects=False),
    "assert": Action(compute.assert_that, has_effects=False),
    "notify": Action(notify.perform),
    "delay": Action(delay.perform, has_effects=False, is_underway=lambda attempt: True),
    "wait_for": Action(wait_for.perform, is_underway=lambda attempt: True),
}
