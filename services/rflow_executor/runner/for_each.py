"""`for_each`: one step as many jobs, each with its own key, attempts and result."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rflow_engine.lineages import step_keys
from rflow_engine.sends.calls import totals_of
from rflow_engine.triggers.firings import key_part
from rflow_executor.runner.attempt import StepFailed
from rflow_executor.runner.progress import Progress
from rflow_executor.runner.stepper import Failed, Job, Stepper, Stop, Waiting, waiting_on
from rflow_executor.steps import HANDLERS, approval
from rflow_journal import sends
from rflow_journal.documents import CallBatch
from rflow_journal.statuses import Outcome, RunStatus
from rflow_project.expressions import templates
from rflow_project.expressions.templates import Scope
from rflow_project.models.binding import bound
from rflow_project.models.steps import MAX_ITEMS, ForEach, Step
from rflow_runtime.secrets import redact
from rflow_values.errors import BadValue, RflowError, shown

_BOOKKEEPING = "for_each"
# When items wait for different things, the run shows the first of these.
_STATUS_ORDER = (RunStatus.WAITING_TX, RunStatus.QUEUED, RunStatus.WAITING_DELAY)


def freeze_items(each: ForEach, scope: Scope) -> dict[str, Any]:
    """The items that the list renders to, by key."""
    items = templates.render(each.items, scope)
    by_key = {}
    if not isinstance(items, list):
        raise BadValue(f"for_each.items: expected a list, but got {shown(items)}")
    if len(items) > MAX_ITEMS:
        raise BadValue(f"for_each.items: the list is past the limit of {MAX_ITEMS:,} items")
    for item in redact(items):
        key = key_part(templates.render(each.key, {**scope, "item": item}))
        if key in by_key:
            raise BadValue(
                f"for_each: two items have the key {shown(key)}. Remove one, or choose another key."
            )
        by_key[key] = item
    return by_key


class ForEachRunner:
    """One for_each of one run.

    Its progress holds that of each item under way, the errors of those that failed, and its approval.
    """

    def __init__(self, stepper: Stepper, step: Step, each: ForEach, progress: Progress) -> None:
        self._stepper = stepper
        self._step = step
        self._each = each
        self._whole = Job(step, step.id)
        self._progress = replace(
            progress, started_at=progress.started_at or stepper.leased.now(), not_before=None
        )
        self._underway = {
            key: Progress.of(stored, key) for key, stored in progress.state.get("underway", {}).items()
        }
        if progress.state.get("is_asleep") and progress.not_before is None:  # an operator has woken it
            self._underway = {key: replace(own, not_before=None) for key, own in self._underway.items()}
        self._failed = {key: Failed(*failure) for key, failure in progress.state.get("failed", {}).items()}
        self._waiting: list[Waiting] = []

    async def take(self) -> Stop | None:
        """Why the step cannot go on, or None once every item has a result."""
        stepper = self._stepper
        step = self._step
        items_key = step_keys.items_key(self._step.id)
        try:
            if items_key not in stepper.outputs:
                if stop := stepper.hold(self._progress):
                    return stop
                scope = stepper.attempt(self._whole, self._progress).scope
                if not step.tests_each_item and not await stepper.passes_if(self._whole, scope):
                    stepper.record(self._whole, self._progress, Outcome.SKIPPED)
                    return None
                stepper.record(
                    Job(step, items_key),
                    self._progress,
                    Outcome.COMPLETED,
                    {"items": freeze_items(self._each, scope)},
                    action=_BOOKKEEPING,
                )
            jobs = self._jobs(stepper.outputs[items_key]["items"])
            if stop := await self._get_approval(jobs):
                return stop
        except (StepFailed, RflowError) as error:
            return stepper.fail(self._whole, self._progress, error)
        await self._run(
            [job for job in jobs if job.key not in stepper.outputs and job.key not in self._failed]
        )
        return self._park() if self._waiting else self._finish(jobs)

    def _jobs(self, items: dict[str, Any]) -> list[Job]:
        """A job for each item. They share one revision and one clock, so that what was approved is what is signed."""
        step = self._step
        revision = self._stepper.leased.revision
        task = step if step.tests_each_item else step.model_copy(update={"if_": True})
        shared = (
            {"now": self._stepper.attempt(self._whole, self._progress).scope["now"]} if step.is_send else {}
        )
        return [
            Job(task, step_keys.item_key(step.id, key), {**shared, "item": item}, revision)
            for key, item in items.items()
        ]

    async def _get_approval(self, jobs: list[Job]) -> Stop | None:
        """Why the items may not go yet, or None once their calls are approved or need no approval."""
        stepper = self._stepper
        action = self._step.action
        preview = HANDLERS[action.kind].preview
        state = self._progress.state
        # All that could make the same items render as other calls.
        basis = [stepper.leased.revision.number, stepper.context.effects.keys.addresses]
        if (
            not preview
            or state.get("cleared_on") == basis
            or not (self._step.approval or stepper.leased.records.approvals)
        ):
            return None
        # The run may not fail while an item is in flight, so those are seen through first.
        await self._run([job for job in jobs if stepper.is_underway(job, self._underway.get(job.key))])
        if self._waiting:
            return self._park()
        if stop := stepper.hold(self._progress):
            return replace(stop, progress=self._stored()) if isinstance(stop, Waiting) else stop
        calls = []
        scopes = []
        paid = {
            made.step_key: made.call for made in stepper.leased.records.sends if sends.may_have_paid(made)
        }
        for job in jobs:
            attempt = stepper.attempt(job, self._progress)
            if job.key in paid:  # as it was made, so that an approval holds on while the rest are unchanged
                calls.append(paid[job.key])
                continue
            with suppress(BadValue):  # such an item fails by itself
                if templates.holds(job.task.if_, attempt.scope):
                    calls.append(preview(attempt, bound(action, stepper.run.matrix)))
                    scopes.append(attempt.scope)
        batch = CallBatch(items=calls, totals=totals_of(calls))
        if scopes and (
            parked := await approval.gate(stepper.attempt(self._whole, self._progress), batch, scopes)
        ):
            return waiting_on(replace(parked, state=self._stored().state | parked.state), self._progress)
        self._progress = replace(self._progress, state={**state, "cleared_on": basis})
        return None

    async def _run(self, jobs: list[Job]) -> None:
        queue = iter(sorted(jobs, key=lambda job: job.key not in self._underway))
        workers = [asyncio.create_task(self._work(queue)) for _ in range(min(self._each.parallel, len(jobs)))]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()

    async def _work(self, queue: Iterator[Job]) -> None:
        """Takes jobs from the queue until one has to wait. That one keeps its worker's place."""
        for job in queue:
            stop = await self._stepper.take(job, self._underway.pop(job.key, Progress(job.key)))
            if isinstance(stop, Failed):
                self._failed[job.key] = stop
            elif stop:
                self._underway[job.key] = stop.progress
                self._waiting.append(stop)
                return

    def _stored(self, *, is_asleep: bool = False) -> Progress:
        """The step's progress, with that of its items."""
        underway = {key: own.stored() for key, own in self._underway.items()}
        failed = {key: [failure.error, failure.needs_operator] for key, failure in self._failed.items()}
        return replace(
            self._progress,
            state={**self._progress.state, "underway": underway, "failed": failed, "is_asleep": is_asleep},
        )

    def _park(self) -> Waiting:
        """The run's wait for all the items that wait."""
        status = min((waiting.status for waiting in self._waiting), key=_STATUS_ORDER.index)
        # One that a pause holds is due at once, but only a queued run is kept from being taken again.
        due_at = min(
            (
                waiting.due_at
                for waiting in self._waiting
                if waiting.due_at and (waiting.status != RunStatus.QUEUED or status == RunStatus.QUEUED)
            ),
            default=None,
        )
        is_asleep = status == RunStatus.WAITING_DELAY
        hitch = next(filter(None, (waiting.progress.hitch for waiting in self._waiting)), None)
        progress = replace(
            self._stored(is_asleep=is_asleep), not_before=due_at if is_asleep else None, hitch=hitch
        )
        return Waiting(
            status, progress, due_at, [parked for waiting in self._waiting for parked in waiting.parked]
        )

    def _finish(self, jobs: list[Job]) -> Failed | None:
        """The step's failure if any item failed, or else None after recording its result."""
        if self._failed:
            key, first = next(iter(self._failed.items()))
            message = f"{len(self._failed)} of {len(jobs)} item(s) failed. {key}: {first.error['message']}"
            return Failed(
                first.error | {"message": message},
                any(failure.needs_operator for failure in self._failed.values()),
            )
        results = [(job.scope["item"], self._stepper.outputs[job.key]) for job in jobs]
        outputs = [None if result is None else {"item": item, **result} for item, result in results]
        self._stepper.record(self._whole, self._progress, Outcome.COMPLETED, outputs, action=_BOOKKEEPING)
        return None
