"""`for_each`: one step as many jobs, each with its own key, attempts and result."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from rflow_engine.lineages import step_keys
from rflow_engine.sends.calls import batch_of
from rflow_engine.triggers.firings import key_part
from rflow_executor.runner.attempt import StepFailed
from rflow_executor.runner.jobs import Failed, Job, Stop, Waiting, waiting_on
from rflow_executor.runner.progress import Progress
from rflow_executor.runner.stepper import Stepper
from rflow_executor.steps import HANDLERS, approval
from rflow_journal import sends
from rflow_journal.documents import DecodedCall
from rflow_journal.statuses import Outcome, RunStatus
from rflow_project.expressions import set_questions, templates
from rflow_project.expressions.templates import Scope
from rflow_project.models.binding import bound
from rflow_project.models.steps import MAX_ITEMS, ForEach, Step
from rflow_runtime.secrets import redact
from rflow_values.errors import BadValue, RflowError, shown
from rflow_values.time_share import TimeShare

_FAILURES_KEPT = 20  # in the progress, which is stored at every parking
# A send waits in the journal and not in its task, so a few tasks fill all the places. They share their commits.
_TASKS_FOR_SENDS = 50
# When items wait for different things, the run shows the first of these.
_STATUS_ORDER = (RunStatus.WAITING_TX, RunStatus.QUEUED, RunStatus.WAITING_DELAY)


async def freeze_items(each: ForEach, scope: Scope, share: TimeShare) -> dict[str, Any]:
    """The items that the list renders to, by key."""
    items = templates.render(each.items, scope)
    by_key = {}
    if not isinstance(items, list):
        raise BadValue(f"for_each.items: expected a list, but got {shown(items)}")
    if len(items) > MAX_ITEMS:
        raise BadValue(f"for_each.items: the list is past the limit of {MAX_ITEMS:,} items")
    async for item in share.each(items):
        # A key is shown and stored in many places, so it must hold no secret.
        key = key_part(templates.render(each.key, {**scope, "item": redact(item)}))
        if key in by_key:
            raise BadValue(
                f"for_each: two items have the key {shown(key)}. Remove one, or choose another key."
            )
        by_key[key] = item
    return by_key


class ForEachRunner:
    """One for_each of one run.

    Its progress holds how many items have been taken, that of each one under way, the first errors, and its approval.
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
        self._passed: int = progress.state.get("passed", 0)
        self._waiting: list[Waiting] = []
        self._spare_places = 0  # for items under way, beyond those that the workers hold
        # A set may change at any time, so the items see it as their approval did.
        self._approved_answers: dict[str, Any] = {}

    async def take(self) -> Stop | None:
        """Why the step cannot go on, or None once every item has a result."""
        stepper = self._stepper
        step = self._step
        items_key = step_keys.items_key(self._step.id)
        try:
            if items_key not in stepper.outputs:
                if stop := stepper.hold(self._progress):
                    return stop
                whole = stepper.attempt(self._whole, self._progress)
                scope = {
                    **whole.scope,
                    **await whole.set_answers(set_questions.tests_in([step.if_, self._each.items])),
                }
                if not step.tests_each_item and not await stepper.passes_if(self._whole, scope):
                    stepper.record(self._whole, self._progress, Outcome.SKIPPED)
                    return None
                stepper.record(
                    Job(step, items_key),
                    self._progress,
                    Outcome.COMPLETED,
                    {"items": await freeze_items(self._each, scope, stepper.share)},
                    action=step_keys.FOR_EACH,
                    may_hold_secrets=True,
                )
            items = stepper.outputs[items_key]["items"]
            job_for = self._job_maker(items)
            if stop := await self._get_approval(items, job_for):
                return stop
        except (StepFailed, RflowError) as error:
            return stepper.fail(self._whole, self._progress, error)
        await self._run(chain(self._jobs_underway(job_for), self._next_jobs(items, job_for)), len(items))
        return self._park() if self._waiting else self._finish(items)

    def _job_maker(self, items: dict[str, Any]) -> Callable[[str], Job]:
        """What gives an item's job. All share a revision and a clock, so that what was approved is what is signed."""
        step = self._step
        revision = self._stepper.leased.revision
        task = step if step.tests_each_item else step.model_copy(update={"if_": True})
        shared = (
            {"now": self._stepper.attempt(self._whole, self._progress).scope["now"]} if step.is_send else {}
        )
        return lambda name: Job(
            task,
            step_keys.item_key(step.id, name),
            {**shared, **self._approved_answers, "item": items[name]},
            revision,
        )

    def _jobs_underway(self, job_for: Callable[[str], Job]) -> list[Job]:
        self._underway = {key: own for key, own in self._underway.items() if key not in self._stepper.outputs}
        return [job_for(step_keys.item_name(key)) for key in self._underway]

    def _next_jobs(self, items: dict[str, Any], job_for: Callable[[str], Job]) -> Iterator[Job]:
        """The jobs of the items that have not been taken, in order. Each is counted as it is given out."""
        begun = {*self._underway, *self._failed}

        def jobs() -> Iterator[Job]:
            for name in islice(items, self._passed, None):
                self._passed += 1
                key = step_keys.item_key(self._step.id, name)
                if key not in begun and key not in self._stepper.outputs:
                    yield job_for(name)

        return jobs()

    async def _get_approval(self, items: dict[str, Any], job_for: Callable[[str], Job]) -> Stop | None:
        """Why the items may not go yet, or None once their calls are approved or need no approval."""
        stepper = self._stepper
        action = self._step.action
        preview = HANDLERS[action.kind].preview
        state = self._progress.state
        # All that could make the same items render as other calls.
        basis = [stepper.leased.revision.number, stepper.context.effects.lookups.key_addresses()]
        if (
            not preview
            or (state.get("cleared_on") == basis and not self._step.set_tests)
            or not (self._step.approval or stepper.leased.records.approvals)
        ):
            return None
        # The run may not fail while an item is in flight, so those are seen through first.
        begun = [
            job for job in self._jobs_underway(job_for) if stepper.is_underway(job, self._underway[job.key])
        ]
        await self._run(iter(begun), len(begun))
        if self._waiting:
            return self._park()
        if stop := stepper.hold(self._progress):
            return replace(stop, progress=self._stored()) if isinstance(stop, Waiting) else stop
        calls = {}
        scopes = []
        paid = await self._paid_calls()
        answers = await stepper.attempt(self._whole, self._progress).set_answers(
            self._step.set_tests, (stepper.attempt(job_for(name), self._progress).scope for name in items)
        )
        async for job in stepper.share.each(map(job_for, items)):
            attempt = stepper.attempt(job, self._progress)
            attempt.scope |= answers
            if job.key in paid:  # as it was made, so that an approval holds on while the rest are unchanged
                calls[job.key] = paid[job.key]
                continue
            with suppress(BadValue):  # such an item fails by itself
                if templates.holds(job.task.if_, attempt.scope):
                    calls[job.key] = preview(attempt, bound(action, stepper.run.matrix))
                    scopes.append(attempt.scope)
        whole = stepper.attempt(self._whole, self._progress)
        keys = list(map(step_keys.item_name, calls))
        if scopes and (parked := await approval.gate(whole, batch_of(list(calls.values())), scopes, keys)):
            return waiting_on(replace(parked, state=self._stored().state | parked.state), self._progress)
        self._progress = replace(self._progress, state={**state, "cleared_on": basis})
        self._approved_answers |= answers
        return None

    async def _paid_calls(self) -> dict[str, DecodedCall]:
        """The calls that its items have made, by key."""
        stepper = self._stepper
        if not any(step_id == self._step.id for step_id, _ in stepper.leased.records.sends.paid):
            return {}
        made = (await stepper.context.writer.account(stepper.run)).history.sends
        return {send.step_key: send.call for send in made if sends.may_have_paid(send)}

    async def _run(self, queue: Iterator[Job], most: int) -> None:
        # Each item that is decided in the journal takes the next place on the record, so none may overtake another.
        width = 1 if self._step.action.is_decided_in_journal else min(self._step.items_at_once, most)
        tasks = min(width, _TASKS_FOR_SENDS) if self._step.is_send else width
        self._spare_places = width - tasks
        numbered = enumerate(queue)
        stops: dict[int, tuple[str, Stop]] = {}
        workers = [asyncio.create_task(self._work(numbered, stops)) for _ in range(tasks)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
        # Workers overtake each other. Sends are queued in the list's order, which says who is paid if money runs out.
        for number in sorted(stops):
            key, stop = stops[number]
            if isinstance(stop, Failed):
                self._failed[key] = stop
            else:
                self._underway[key] = stop.progress
                self._waiting.append(stop)

    async def _work(self, queue: Iterator[tuple[int, Job]], stops: dict[int, tuple[str, Stop]]) -> None:
        """Takes jobs from the queue. One that has to wait keeps the worker's place, which ends it if none is spare."""
        async for number, job in self._stepper.share.each(queue):
            if stop := await self._stepper.take(job, self._underway.pop(job.key, Progress(job.key))):
                stops[number] = (job.key, stop)
            if isinstance(stop, Waiting):
                if not self._spare_places:
                    return
                self._spare_places -= 1

    def _stored(self, *, is_asleep: bool = False) -> Progress:
        """The step's progress, with that of its items."""
        underway = {key: each.stored() for key, each in self._underway.items()}
        # The rest are known by being passed and having no result. Any that needs an operator must be among these.
        failures = list(self._failed.items())
        kept = (
            failures[:_FAILURES_KEPT]
            + [pair for pair in failures[_FAILURES_KEPT:] if pair[1].needs_operator][:1]
        )
        failed = {key: [failure.error, failure.needs_operator] for key, failure in kept}
        own = {"underway": underway, "failed": failed, "passed": self._passed, "is_asleep": is_asleep}
        return replace(
            self._progress,
            state={**self._progress.state, **own},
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

    def _finish(self, items: dict[str, Any]) -> Failed | None:
        """The step's failure if any item failed, or else None after recording its result."""
        outputs = self._stepper.outputs
        keys = [step_keys.item_key(self._step.id, name) for name in items]
        if self._failed:
            key, first = next(iter(self._failed.items()))
            count = sum(each not in outputs for each in keys)
            message = f"{count} of {len(keys)} item(s) failed. {key}: {first.error['message']}"
            return Failed(
                first.error | {"message": message},
                any(failure.needs_operator for failure in self._failed.values()),
            )
        results = [
            None if outputs[key] is None else {"item": item, **outputs[key]}
            for key, item in zip(keys, items.values(), strict=True)
        ]
        self._stepper.record(
            self._whole,
            self._progress,
            Outcome.COMPLETED,
            results,
            action=step_keys.FOR_EACH,
            may_hold_secrets=True,
        )
        return None
