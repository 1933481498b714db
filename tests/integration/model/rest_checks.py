"""The promises that must hold once the services have seen everything and come to rest."""

from collections import Counter

from tests.integration.model import backend_checks, console_checks
from tests.integration.model.tags import Subject, job_of
from tests.integration.model.workflows import SENDS, SILENCE

UNFINISHED = (
    "queued",
    "running",
    "waiting_tx",
    "waiting_event",
    "waiting_delay",
    "waiting_approval",
    "rolling_back",
)


async def check_at_rest(sequence):
    facts = sequence.facts
    paid = Counter(each.payment.tag.payment for each in facts.payments())
    assert all(count == 1 for count in paid.values()), f"paid twice: {paid}"
    for subject, lineage in sequence.decisions.lineages.items():
        if (
            lineage.met_reorg
            and not lineage.is_closed
            and (why := _why_unjustified(sequence, subject, lineage))
        ):
            assert await sequence.is_flagged(lineage), f"{subject} is named to nobody, though {why}"


def _why_unjustified(sequence, subject, lineage):
    facts = sequence.facts
    flow = sequence.flow(subject.flow)
    effects = facts.effects(subject)
    payments = {tag.payment for tag in effects}
    is_final = facts.is_all_final(subject)
    for tag in effects:
        if tag.undo:
            if is_final and tag._replace(undo=0).payment not in payments:
                return f"what {tag} compensates is void"
        elif lineage.status != "rolled_back":
            is_judged = is_final and not lineage.is_told
            if why := facts.why_unjustified(flow, tag) or (is_judged and facts.why_misquoted(flow, tag)):
                return f"{tag} stands, and {why}"
    return None


async def check_at_end(sequence):
    """Checks a sequence whose blocks are final, and in which nothing is held up any more."""
    await check_at_rest(sequence)
    _check_each_order_has_its_run(sequence)
    for subject, lineage in sequence.decisions.lineages.items():
        error = lineage.run["error"]
        assert not error or error["kind"] != "internal", error
        if lineage.is_closed or await sequence.is_flagged(lineage):
            continue
        assert lineage.status not in UNFINISHED, f"{subject} never ends: {await sequence.show(lineage)}"
        if check := _BY_STATUS.get(lineage.status):
            await check(sequence, subject, lineage)
    await backend_checks.check_at_end(sequence)
    rows = await sequence.get("audit", limit=500)
    by_people = [row["action"] for row in reversed(rows["items"]) if row["action"] != "approvals.time_out"]
    assert by_people == sequence.decisions.audit
    await console_checks.check_at_end(sequence, rows["items"])
    await _check_silence_is_noticed(sequence)


async def _check_silence_is_noticed(sequence):
    await sequence.pass_time(SILENCE + 1)
    await sequence.stack.services.monitor()
    status = await sequence.get("status")
    paused = {workflow["name"] for workflow in status["workflows"] if workflow["paused_by"]}
    silent = [incident["subject"] for incident in status["incidents"] if incident["kind"] == "liveness"]
    assert sorted(silent) == sorted({flow.name for flow in sequence.project.flows} - paused)


def _check_each_order_has_its_run(sequence):
    for number, order in sequence.facts.orders.items():
        for flow in map(sequence.flow, order.flows):
            amount = sequence.facts.order_amount(number)
            # A workflow under a new name does not hear what came before it.
            if (
                flow.generation == 0
                and amount is not None
                and (order.is_request or amount >= flow.least_amount)
            ):
                for lane in flow.lanes:
                    subject = Subject(flow.number, 0, number, lane)
                    assert subject in sequence.decisions.lineages, f"{subject} has no run"


async def _check_completed(sequence, subject, lineage):
    made = {tag.job for tag in sequence.facts.effects(subject) if not tag.undo}
    shown = (await sequence.show(lineage))["steps"]
    for view in shown:
        number, item = job_of(view["id"])
        step = sequence.project.steps[number]
        is_effect = (
            view["action"] in ("send_transaction", "sign", "http_call", "python") and item in step.items
        )
        if is_effect and view["status"] == "completed" and "undo" not in view["id"]:
            assert (number, item) in made, f"step {view['id']} of {subject} is completed, and did not happen"
    for step in sequence.flow(subject.flow).steps:
        may_be_left_out = (
            step.condition or step.has_cooldown or step.on_failure == "continue" or step.is_added
        )
        if step.kind in SENDS and not may_be_left_out:
            assert {(step.number, item) for item in step.items} <= made, (
                f"{subject} is completed without {step.id}"
            )


async def _check_rolled_back(sequence, subject, lineage):
    effects = sequence.facts.effects(subject)
    undone = {tag.job for tag in effects if tag.undo}
    if lineage.promise and lineage.promise.compensate is not None:
        assert lineage.promise.compensate <= undone, f"{subject} did not compensate all that its plan named"
    for tag in effects:
        # An executor that died may never have learnt that an earlier try of a call was taken.
        is_known = tag.payment not in sequence.facts.posts or sequence.facts.posts[tag.payment][-1].has_acted
        can_be_undone = sequence.project.steps[tag.step].compensate not in (None, "none")
        if can_be_undone and is_known and not lineage.is_partly_undone:
            assert tag.job in undone, f"{subject} is rolled back, and {tag} stands"


async def _check_orphaned(sequence, subject, lineage):
    flow = sequence.flow(subject.flow)
    is_wanted = (
        subject.generation == flow.generation and sequence.facts.order_amount(subject.order) is not None
    )
    assert not is_wanted, f"{subject} is orphaned, and its order stands"


async def _check_superseded(sequence, subject, lineage):
    rivals = [other for key, other in sequence.decisions.lineages.items() if key[:2] == subject[:2]]
    is_current = subject.generation == sequence.flow(subject.flow).generation
    if is_current and sequence.facts.order_amount(subject.order) is not None:
        assert any(other.status not in ("orphaned", "superseded") for other in rivals), (
            f"{subject} stays superseded by an orphan"
        )


_BY_STATUS = {
    "completed": _check_completed,
    "rolled_back": _check_rolled_back,
    "orphaned": _check_orphaned,
    "superseded": _check_superseded,
}
