"""Which repairs a lineage is open to. They are found by the changes' own rules, so that none is offered in vain."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel

from rflow_admin.changes import rerun, rollback
from rflow_admin.changes.base import Context
from rflow_admin.changes.targets import expect_repairable, refuse_in_flight
from rflow_admin.problems import ApiError
from rflow_admin.views.checkpoints import checkpoints_of
from rflow_admin.views.waiting_for import awaited_signal
from rflow_engine.lineages import resume_plan
from rflow_engine.lineages.account import LineageAccount
from rflow_engine.lineages.rollback_plan import plan_rollback
from rflow_journal.statuses import UNFINISHED, RunStatus


class Offers(BaseModel):
    verbs: list[str]
    """Of retry, replay, rollback, cancel, dismiss, close, wake and cancel_wait."""
    replay_after: list[str]
    """The steps after which a replay would run something."""
    unknown_sends: list[str]
    """The keys of which an operator must say whether they paid."""
    signal: str | None
    """The one that it waits for."""
    refusals: dict[str, str]
    """Why a retry or a rollback is not offered for a run that has failed, or has paid."""


@contextmanager
def _noting(refusals: dict[str, str], verb: str) -> Iterator[None]:
    try:
        yield
    except ApiError as refusal:
        refusals[verb] = refusal.detail


async def offers_for(cx: Context, account: LineageAccount) -> Offers:
    run = account.newest
    offers = Offers(verbs=[], replay_after=[], unknown_sends=[], signal=awaited_signal(run), refusals={})
    with suppress(ApiError):
        refuse_in_flight(account, takes_proposals=True)
        offers.verbs += ["cancel"] if run.status in UNFINISHED else []
        refuse_in_flight(account)
        waits = {RunStatus.WAITING_DELAY: ["wake"], RunStatus.WAITING_EVENT: ["cancel_wait"]}
        offers.verbs += waits.get(run.status, [])
        has_failed = run.status in (RunStatus.FAILED, RunStatus.DEAD_LETTER, RunStatus.ROLLBACK_FAILED)
        if account.flags or (has_failed and not account.closure):
            offers.verbs.append("close")
        if run.settled_at and not account.closure:
            await _add_repairs(cx, account, offers)
    return offers


async def _add_repairs(cx: Context, account: LineageAccount, offers: Offers) -> None:
    run = account.newest
    offers.verbs += ["dismiss"] if run.status == RunStatus.DEAD_LETTER else []
    offers.unknown_sends = [entry.key for entry in account.unknown_sends][:20]
    is_retryable = run.status in (RunStatus.FAILED, RunStatus.DEAD_LETTER)
    with _noting(offers.refusals if is_retryable and not offers.unknown_sends else {}, "retry"):
        workflow = rerun.current_steps(cx, run, account)
        if is_retryable:
            rerun.refuse_renames(account, workflow, resume_plan.plan_retry(account, workflow))
            offers.verbs.append("retry")
        for number, checkpoint in checkpoints_of(run, account.record).items():
            plan = resume_plan.plan_replay(account, workflow, number)
            # One that a later send overrules would start after that send, and not where it says.
            if plan.to_run and checkpoint.step_id and plan.recorded[-1:] == [checkpoint.step_id]:
                offers.replay_after.append(checkpoint.step_id)
            elif plan.to_run and not checkpoint.step_id:
                offers.verbs.append("replay")
    with _noting(offers.refusals if account.live_sends else {}, "rollback"):
        expect_repairable(run, account, even_if_orphaned=bool(account.flags))
        if run.status != RunStatus.ROLLED_BACK and (
            plan_rollback(account).left or run.status == RunStatus.ROLLBACK_FAILED
        ):
            if not any(asked.run_id == run.id for asked in account.rollbacks):
                await rollback.check_window(cx, account)
            offers.verbs.append("rollback")
