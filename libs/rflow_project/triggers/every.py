"""`every`: fires at a fixed period."""

from rflow_project.models.base import (
    Period,
)
from rflow_project.models.trigger import ClockTrigger, TriggerFacts
from rflow_project.timetable import CatchUp, Timetable


class EveryTrigger(ClockTrigger):
    is_inline = True
    facts = TriggerFacts(
        is_a_log=False,
        starts_by_hand=True,
        is_lost_in_pause=True,
        secret_keys=(),
        main_key=None,
        in_rehearsal=None,
    )

    every: Period
    catch_up: CatchUp = "latest"
    """With every: which of the times that were missed during downtime still fire."""

    @property
    def timetable(self) -> Timetable:
        return Timetable(every=self.every, catch_up=self.catch_up)
