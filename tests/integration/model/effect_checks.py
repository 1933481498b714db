"""The promises that each transaction and call must keep at the moment that it leaves rflow."""

from tests.integration.model import backend_checks
from tests.integration.model.tags import UNIT
from tests.integration.model.workflows import PERIOD
from tests.support.chain import HOT


def check_transaction(sequence, sent):
    """Checks a payment when it is first seen at some place: in a transaction, in a proposal, or as a signature."""
    facts, tag = sequence.facts, sent.tag
    assert sent.amount == tag.amount * UNIT, f"the amount is not exact: {sent}"
    for earlier in facts.broadcast[tag.payment]:
        assert facts.is_final(earlier), f"made anew while the chain could still decide it: {tag}"
    assert not facts.paid(tag.payment), f"paid twice: {tag}"
    _check_stops(sequence, sent)
    _check_limits(sequence, sent)
    _check_cause(sequence, tag)
    _check_member(sequence, sent)
    if tag.undo:
        _check_compensation(sequence, tag, sent)
    else:
        _check_payment(sequence, tag)
        backend_checks.check_payment(sequence, tag)


def check_post(sequence, post):
    tag = post.tag
    lineage = sequence.decisions.lineages[tag.subject]
    assert not lineage.is_closed, f"a closed lineage made a call: {tag}"
    for earlier in sequence.facts.posts[tag.payment]:
        if earlier.has_acted and earlier.tag.subject == tag.subject:
            assert earlier.key == post.key, f"repeated under another Idempotency-Key: {tag}"
    if tag.undo:
        _check_compensation(sequence, tag, None)
    elif lineage.promise:
        assert tag.step not in lineage.promise.recorded, f"the plan took this from the record: {tag}"


def _check_stops(sequence, sent):
    decisions, tag = sequence.decisions, sent.tag
    assert not decisions.lineages[tag.subject].is_closed, f"a closed lineage took a nonce: {tag}"
    is_proposal = sent.place.account == sequence.chains["main"].safe.address
    for address in (sent.payer, HOT if is_proposal else sent.place.account):
        if address in decisions.frozen_at:
            assert sent.place in decisions.frozen_at[address], f"a frozen address took a nonce: {tag}"
    if not tag.undo and (tag.flow, tag.generation) in decisions.paused_at:
        assert sent.place in decisions.paused_at[tag.flow, tag.generation], (
            f"a paused workflow took a nonce: {tag}"
        )


def _check_limits(sequence, sent):
    facts, tag = sequence.facts, sent.tag

    def counts(other):
        mined = facts.at_nonce_of(other)
        is_recent = mined is None or (mined.has_paid and mined.timestamp > sequence.now - PERIOD)
        # A reorg can move a payment into a window after the sends beside it were let through.
        return is_recent and other.tag.payment not in facts.once_removed

    others = [other for made in facts.broadcast.values() for other in made if counts(other)]
    if (budget := sequence.project.budget) and sent.asset:
        same = [
            other
            for other in others
            if (other.place.network, other.asset) == (sent.place.network, sent.asset)
        ]
        pooled = [other for other in (*same, sent) if sequence.project.steps[other.tag.step].signer == "desk"]
        for counted in (
            pooled if sent in pooled else (),
            [each for each in (*same, sent) if each.payer == sent.payer],
        ):
            assert sum(each.amount for each in counted) <= budget * UNIT, f"over its budget: {tag}"
    if sequence.project.steps[tag.step].has_cooldown and not tag.undo:
        own = (tag.generation, tag.slot)
        assert all((other.tag.generation, other.tag.slot) != own for other in others), (
            f"in its cooldown: {tag}"
        )


def _check_member(sequence, sent):
    """A lineage keeps to the member of a pool that has paid for it, but for the items of a list."""
    steps, tag = sequence.project.steps, sent.tag
    if steps[tag.step].signer == "desk" and not sequence.decisions.lineages[tag.subject].met_reorg:
        paid = [each.payment for each in sequence.facts.payments(tag.subject)]
        pooled = [each for each in paid if steps[each.tag.step].signer == "desk"]
        own = [each for each in pooled if each.tag.item == tag.item] or [
            each for each in pooled if not each.tag.item
        ]
        assert {each.payer for each in own} <= {sent.payer}, f"it changes its member: {tag}"


def _check_cause(sequence, tag):
    flow = sequence.flow(tag.flow)
    lineage = sequence.decisions.lineages[tag.subject]
    answers_a_reorg = lineage.may_undo_without_cause or flow.options["on_reorg"] == "rollback"
    if not (tag.undo and lineage.met_reorg and answers_a_reorg):
        why = sequence.facts.why_unjustified(flow, tag)
        why = why or (not tag.undo and sequence.facts.why_misquoted(flow, tag))
        assert not why, f"it took a nonce though {why}: {tag}"


def _check_payment(sequence, tag):
    facts = sequence.facts
    lineage = sequence.decisions.lineages[tag.subject]
    if sequence.project.steps[tag.step].approvals:
        assert tag.step in lineage.approved, f"sent without its approvals: {tag}"
    if lineage.steps_when_completed:
        assert tag.step not in lineage.steps_when_completed, (
            f"a completed lineage sends what it had not: {tag}"
        )
    if lineage.promise:
        assert tag.step in lineage.promise.may_send, f"the plan did not say that this would be sent: {tag}"
    steps = sequence.project.steps
    taken = {steps[each.payment.tag.step].condition for each in facts.payments(tag.subject)}
    assert not {"below", "above"} <= taken | {steps[tag.step].condition}, f"it takes both branches: {tag}"
    flow = sequence.flow(tag.flow)
    if tag.heard > 1 and len(flow.lanes) == 1:
        paid = [each.payment.tag for each in facts.payments()]
        rivals = [
            other for other in paid if other.subject[:2] == tag.subject[:2] and other.order != tag.order
        ]
        assert all(other.heard != tag.heard for other in rivals), f"one delivery is paid twice: {tag}"


def _check_compensation(sequence, tag, sent):
    facts = sequence.facts
    lineage = sequence.decisions.lineages[tag.subject]
    options = sequence.flow(tag.flow).options
    is_asked_for = (
        lineage.was_rolled_back_by_hand
        or (options["on_failure"] == "rollback" and not lineage.has_completed)
        or (options["on_reorg"] == "rollback" and lineage.met_reorg)
    )
    assert is_asked_for, f"nobody asked for this compensation: {tag}"
    if lineage.promise and lineage.promise.compensate is not None:
        assert tag.job in lineage.promise.compensate, f"the plan did not name this compensation: {tag}"

    forward = tag._replace(undo=0)
    # A call is not held back for a reorg that rflow has yet to hear of.
    if sent or forward.payment not in facts.once_removed:
        made = [each for each in facts.effects(tag.subject) if each.payment == forward.payment]
        assert made, f"it compensates what had no effect: {tag}"
        assert forward._replace(quote=0) in [each._replace(quote=0) for each in made], (
            f"it compensates with other values than {made}: {tag}"
        )
    if sent and sent.asset is None:
        assert [each.payment.to for each in facts.paid(forward.payment)] == [sent.to], (
            f"it compensates at another contract: {tag}"
        )
