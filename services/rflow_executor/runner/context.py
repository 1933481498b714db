"""What the runs of one process share, and the journal as a run sees it."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from rflow_engine.lineages.account import LineageAccount
from rflow_engine.memory.base import Memory
from rflow_engine.workflows.definitions import Revision
from rflow_executor.effects.base import StepEffects
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.runner.leasing import Leased
from rflow_executor.runner.parked_runs import ParkedRuns
from rflow_executor.runner.writer import Exit
from rflow_journal.address_sets import Member
from rflow_journal.rollbacks import Rollback
from rflow_journal.runs import Run
from rflow_journal.steps import NewAttempt
from rflow_project.expressions.set_questions import Question
from rflow_values.time_share import TimeShare

_Result = TypeVar("_Result")
# Gives its result, and the attempts that are committed with what it has changed.
Decision = Callable[[Memory], Awaitable[tuple[_Result, Sequence[NewAttempt]]]]


class Journal(Protocol):
    async def commit(
        self, leased: Leased, attempts: Sequence[NewAttempt], exit: Exit | None = None
    ) -> None: ...

    async def decide(self, leased: Leased, decision: Decision[_Result]) -> _Result: ...

    async def revision(self, number: int) -> Revision: ...

    async def find_members(self, questions: Collection[Question]) -> dict[Question, Member]: ...

    async def account(self, run: Run) -> LineageAccount: ...

    async def last_rollback(self, run: Run) -> Rollback: ...

    async def count_loss_ahead(self, run: Run) -> bool: ...


@dataclass(frozen=True)
class ExecutorContext:
    """What the runs of one process share."""

    writer: Journal
    effects: StepEffects
    metrics: ExecutorMetrics
    stopping: asyncio.Event
    parked: ParkedRuns = field(default_factory=ParkedRuns)
    shares: defaultdict[str, TimeShare] = field(default_factory=lambda: defaultdict(TimeShare))  # by workflow
    quarantine: asyncio.Lock = field(default_factory=asyncio.Lock)  # held by the one suspect that is executed
