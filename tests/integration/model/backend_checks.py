"""What a backend relies on: its callbacks, its signals, its counters and its state."""

from tests.integration.model.workflows import MOST_COUNTED


async def take_callbacks(sequence):
    if not any(flow.has_callback for flow in sequence.project.flows):
        return
    await sequence.stack.services.deliver_callbacks()
    received = sequence.stack.receiver.callbacks
    while received:
        callback = received.pop(0)
        (lineage,) = (
            each for each in sequence.decisions.lineages.values() if callback["run_id"] in each.run_ids
        )
        sequence.tell(
            f"    callback {[callback[name] for name in ('key', 'number', 'status', 'paid', 'final')]}"
        )
        lineage.callbacks.append(callback)
        assert callback["number"] == len(lineage.callbacks), (
            f"a callback is missing or out of order: {callback}"
        )


def check_payment(sequence, tag):
    """Checks a payment that has just taken a nonce. A step that an edit has added may stand ahead of any guard."""
    flow = sequence.flow(tag.flow)
    lineage = sequence.decisions.lineages[tag.subject]
    if sequence.project.steps[tag.step].is_added:
        return
    if lineage.callbacks and lineage.callbacks[-1]["final"]:
        is_taken_back = lineage.met_reorg and lineage.callbacks[-1]["status"] in ("completed", "skipped")
        assert is_taken_back, f"it pays after its backend was told that nothing more could be: {tag}"
    if flow.step_of("signal"):
        assert lineage.is_signalled, f"it pays without its signal: {tag}"
    if flow.step_of("counter"):
        amounts = {other.subject: other.amount for other in _live_payments(sequence, tag)} | {
            tag.subject: tag.amount
        }
        assert sum(amounts.values()) <= MOST_COUNTED, (
            f"it is paid past its counter's max, with {amounts}: {tag}"
        )


def _live_payments(sequence, tag):
    """Those of the same workflow that have paid, or still could."""
    facts = sequence.facts
    for made in facts.broadcast.values():
        for sent in made:
            mined = facts.at_nonce_of(sent)
            is_own = sent.tag.subject[:2] == tag.subject[:2] and not sent.tag.undo
            is_guarded = not sequence.project.steps[sent.tag.step].is_added
            if is_own and is_guarded and (not facts.is_final(sent) or mined.has_paid):
                yield sent.tag


async def check_at_end(sequence):
    for subject, lineage in sequence.decisions.lineages.items():
        result = await sequence.get(f"runs/{lineage.run['id']}/result")
        has_paid = any(not each.payment.tag.undo for each in sequence.facts.payments(subject))
        # Only an operator could say that an unknown send paid, and this one never lies.
        assert result["paid"] == "unknown" or (result["paid"] != "no") == has_paid, (
            f"{subject} is told {result}"
        )
        if sequence.flow(subject.flow).has_callback and result["settled"]:
            last = lineage.callbacks[-1]
            stale = [name for name in ("run_id", "status", "paid", "final") if last[name] != result[name]]
            assert not stale, f"the last callback of {subject} is {last}, and its result is {result}"
    for flow in sequence.project.flows:
        if flow.step_of("state"):
            await _check_state(sequence, flow)


async def _check_state(sequence, flow):
    """Each lineage adds one, once."""
    own = [
        each
        for subject, each in sequence.decisions.lineages.items()
        if subject[:2] == (flow.number, flow.generation)
    ]
    stored = [
        each["value"]
        for each in (await sequence.get("values", workflow=flow.name))["items"]
        if each["kind"] == "state"
    ]
    turns = sum(filter(None, stored))
    assert sum(each.status == "completed" for each in own) <= turns <= len(own), (
        f"{len(own)} lineages took {turns} turns"
    )
