"""What operators and approvers do, through the API."""

import asyncio

from tests.integration.model.decisions import Promise
from tests.integration.model.payments import place_of
from tests.integration.model.rest_checks import UNFINISHED
from tests.integration.model.tags import job_of
from tests.integration.model.workflows import WINDOW
from tests.support.carriers import SPARE
from tests.support.chain import HOT

_LIKELY = {
    "completed": ["replay"] * 3 + ["rollback"] * 2,
    "dead_letter": ["retry"] * 4 + ["replay"] * 2 + ["rollback"] * 3 + ["dismiss"],
    "failed": ["retry", "replay", "rollback"],
    "cancelled": ["replay", "rollback"],
    "rollback_failed": ["rollback"],
}
_ANY = ["retry", "replay", "rollback", "cancel", "cancel", "dismiss", "close"]


async def repair(sequence):
    dice = sequence.dice
    await sequence.read_runs()
    lineages = list(sequence.decisions.lineages.items())
    if not lineages:
        return
    settled = [pair for pair in lineages if pair[1].status in _LIKELY]
    subject, lineage = dice.choice(settled * 3 + lineages)
    verb = dice.choice(_LIKELY.get(lineage.status, _ANY) if dice.random() < 0.85 else _ANY)
    await repair_one(sequence, subject, lineage, verb)


async def race(sequence):
    """Two operators mend one lineage at the same moment."""
    await sequence.read_runs()
    settled = [pair for pair in sequence.decisions.lineages.items() if pair[1].status in _LIKELY]
    if settled:
        subject, lineage = sequence.dice.choice(settled)
        verbs = sequence.dice.choices([verb for verb in _LIKELY[lineage.status] if verb != "dismiss"], k=2)
        won = await asyncio.gather(
            *(repair_one(sequence, subject, lineage, verb, has_rival=True) for verb in verbs)
        )
        assert sum(won) < 2, f"both {' and '.join(verbs)} act on {subject}"


async def repair_one(sequence, subject, lineage, verb, has_rival=False):
    """Whether the repair was made."""
    dice = sequence.dice
    sequence.tell(f"  {verb} {subject}")
    fields = await _true_word(sequence, subject, lineage) if verb in ("retry", "rollback") else {}
    if verb == "rollback":
        fields["allow_partial"] = dice.random() < 0.4
    if verb == "replay" and dice.random() < 0.3:
        checkpoints = (await sequence.get(f"runs/{lineage.run['id']}/checkpoints"))["items"]
        fields |= {"from_checkpoint_id": dice.choice(checkpoints)["id"]} if checkpoints else {}
    reply = await sequence.change(
        f"runs.{verb}", f"runs/{lineage.run['id']}/{verb}", has_rival=has_rival, **fields
    )
    if reply is None:
        return False
    _note_repair(sequence, subject, lineage, verb)
    details = reply["plan"]["details"]
    lineage.is_told |= any("it is flagged" in warning for warning in reply["plan"]["warnings"])
    if verb in ("retry", "replay") and details:
        may_send, recorded = ({job_of(key)[0] for key in details[name]} for name in ("may_send", "recorded"))
        lineage.promise = Promise(may_send, recorded)
    if verb == "rollback":
        _note_rollback(sequence, subject, lineage, fields["allow_partial"])
        lineage.promise = Promise(compensate=set(map(job_of, details["compensate"])))
    if lineage.met_reorg and not sequence.facts.is_all_final(subject):  # rflow may have yet to hear of it
        lineage.promise = None
    return True


async def _true_word(sequence, subject, lineage):
    """What an operator who has looked at the chain says of each send whose outcome is unknown."""
    word = {"paid": [], "unpaid": []}
    paid = {(tag.job, tag.undo) for tag in sequence.facts.effects(subject)}
    for view in (await sequence.show(lineage))["steps"]:
        made = view["transactions"]
        if view["state"] == "unknown" and made and sequence.facts.is_mined(made[-1]["tx_hash"]):
            word["paid" if (job_of(view["id"]), "undo" in view["id"]) in paid else "unpaid"].append(
                view["id"]
            )
    return word if sequence.dice.random() < 0.8 else {}


def _note_repair(sequence, subject, lineage, verb):
    facts = sequence.facts
    assert not lineage.is_closed or verb == "close", f"{verb} acts on the closed {subject}"
    if verb != "dismiss" and not lineage.met_reorg:
        safe = sequence.chains["main"].safe.address
        barring = [sent for sent in facts.sent_for(subject) if (verb, sent.place.account) != ("cancel", safe)]
        assert all(map(facts.at_nonce_of, barring)), f"{verb} acts on {subject} with a send in flight"
    lineage.promise = None
    lineage.is_closed |= verb == "close"


def _note_rollback(sequence, subject, lineage, is_partial):
    flow = sequence.flow(subject.flow)
    is_first = not lineage.was_rolled_back_by_hand and lineage.status != "rollback_failed"
    is_limited = flow.options["rollback_window"] != "unlimited" and flow.options["on_failure"] != "rollback"
    if is_first and is_limited and not lineage.met_reorg and sequence.facts.effects(subject):
        assert sequence.now - lineage.settled_since <= WINDOW, f"{subject} is rolled back past its window"
    lineage.may_undo_without_cause |= lineage.met_reorg
    lineage.was_rolled_back_by_hand = True
    lineage.is_partly_undone |= is_partial


async def repair_in_bulk(sequence):
    dice = sequence.dice
    await sequence.read_runs()
    verb = dice.choice(["retry"] * 4 + ["cancel", "dismiss", "close"])
    fields = {"workflow": dice.choice(sequence.project.flows).name}
    if verb == "close":
        fields |= dice.choice([{"flagged": True}, {"status": "dead_letter"}])
    reply = await sequence.change(f"runs.{verb}", f"runs/{verb}", **fields)
    for subject, lineage in sequence.decisions.lineages.items():
        if reply and lineage.run["id"] in reply["result"]["run_ids"]:
            _note_repair(sequence, subject, lineage, verb)
            if verb == "retry" and lineage.run["error"]["kind"] == "rejected":
                steps = {step.number for step in sequence.flow(subject.flow).steps}
                assert not lineage.rejected & steps, f"a bulk retry takes the rejected {subject}"


async def vote(sequence):
    await sequence.read_runs()
    for approval in (await sequence.get("approvals"))["items"]:
        if sequence.dice.random() < 0.8:
            name = sequence.dice.choice(sequence.project.approvers)
            await cast_vote(
                sequence, approval, name, "approve" if sequence.dice.random() < 0.75 else "reject"
            )


async def cast_vote(sequence, approval, name, verb):
    decisions = sequence.decisions
    lineage = next(each for each in decisions.lineages.values() if approval["run_id"] in each.run_ids)
    number, _ = job_of(approval["step_id"])
    if not await sequence.change(f"approvals.{verb}", f"approvals/{approval['id']}/{verb}", by=name):
        return
    if verb == "reject":
        lineage.rejected.add(number)
        lineage.approved.discard(number)
        return
    decisions.votes[approval["id"]].add(name)
    if (
        len(decisions.votes[approval["id"]] & set(sequence.project.approvers))
        >= sequence.project.steps[number].approvals
    ):
        lineage.approved.add(number)
        lineage.rejected.discard(number)


async def signal(sequence, chance=0.7):
    await sequence.read_runs()
    for subject, lineage in sequence.decisions.lineages.items():
        if (
            sequence.flow(subject.flow).step_of("signal")
            and not lineage.is_signalled
            and sequence.dice.random() < chance
        ):
            lineage.is_signalled = bool(
                await sequence.change("runs.signal", f"runs/{lineage.run['id']}/signals/go")
            )


async def _places_taken(sequence):
    """A nonce that was taken before a stop may still be broadcast after it, and only the journal knows of those."""
    return set(map(place_of, (await sequence.get("sends", limit=500))["items"]))


async def pause(sequence):
    flow = sequence.dice.choice(sequence.project.flows)
    if await sequence.change("workflow.pause", f"workflows/{flow.name}/pause"):
        sequence.decisions.paused_at[flow.number, flow.generation] = await _places_taken(sequence)


async def resume(sequence):
    await sequence.read_runs()
    lineages = sequence.decisions.lineages
    # A workflow that has left the file can still hold its runs.
    names = {
        each.run["workflow"]: subject[:2] for subject, each in lineages.items() if each.status in UNFINISHED
    }
    names |= {flow.name: (flow.number, flow.generation) for flow in sequence.project.flows}
    for name, key in names.items():
        if reply := await sequence.change("workflow.resume", f"workflows/{name}/resume"):
            sequence.decisions.paused_at.pop(key, None)
            own = [each for each in lineages.values() if each.run["workflow"] == name]
            flagged = {each.run["id"] for each in own if await sequence.is_flagged(each)}
            assert set(reply["plan"]["details"]["flagged"]) == flagged
    for flow in sequence.project.flows:
        if "circuit_breaker" in flow.options:
            await sequence.change("circuit.reset", f"circuits/{flow.name}/reset")


def _addresses_by_signer(sequence):
    safe = sequence.chains["main"].safe.address
    others = {"other": [SPARE], "desk": [HOT, SPARE], "treasury": [safe], "board": [safe]}
    return {name: [HOT] for name in sequence.project.signers} | (
        others if sequence.project.has_carriers else {}
    )


async def freeze(sequence):
    name, addresses = sequence.dice.choice(list(_addresses_by_signer(sequence).items()))
    races = sequence.dice.random() < 0.5
    if await sequence.change("signers.freeze", f"signers/{name}/freeze", cancel_pending=races):
        taken = await _places_taken(sequence)
        sequence.decisions.frozen_at = dict.fromkeys(addresses, taken) | sequence.decisions.frozen_at


async def unfreeze(sequence):
    if sequence.decisions.frozen_at:
        for name in reversed(_addresses_by_signer(sequence)):
            await sequence.change("signers.unfreeze", f"signers/{name}/unfreeze")
        sequence.decisions.frozen_at = {}


async def rescan(sequence):
    flow = sequence.dice.choice(sequence.project.flows)
    if flow.trigger in ("Desk", "Branch"):
        block = sequence.chains[flow.network].first_block
        await sequence.change("cursors.set", f"cursors/{flow.name}/{flow.network}/set", block=block)


async def is_unfinished(sequence):
    """Whether any run has yet to end that no operator has been asked to look at."""
    going = [each for each in sequence.decisions.lineages.values() if each.status in UNFINISHED]
    return not all([await sequence.is_flagged(lineage) for lineage in going])
