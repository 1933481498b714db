"""Which moves a sequence is made of, and how it is brought to an end."""

from collections import Counter

from tests.integration.model import edits, happenings, owners, reorgs, repairs, rest_checks
from tests.integration.model.workflows import PERIOD

_WEIGHTS = {
    happenings.order: 4,
    happenings.deliver: 3,
    happenings.fail: 3,
    happenings.heal: 2,
    happenings.mine: 1,
    happenings.finalize: 1,
    happenings.wait: 3,
    happenings.doom: 1,
    owners.sign: 10,
    owners.execute: 4,
    reorgs.reorg: 2,
    reorgs.bring_back: 3,
    edits.edit: 3,
    repairs.repair: 5,
    repairs.race: 1,
    repairs.repair_in_bulk: 1,
    repairs.vote: 6,
    repairs.signal: 6,
    repairs.pause: 1,
    repairs.resume: 3,
    repairs.freeze: 1,
    repairs.unfreeze: 6,
    repairs.rescan: 1,
}
MOVES = {move.__name__: move for move in _WEIGHTS}
_FAVOURED = {
    "replays": {"repair": 6, "edit": 5},
    "rollbacks": {"repair": 4, "fail": 4, "reorg": 2},
    "edits": {"edit": 8, "repair": 3, "rescan": 2},
    "tokens": {"fail": 6, "finalize": 2, "reorg": 2},
    "reorgs": {"reorg": 10, "bring_back": 3, "resume": 2},
    "waits": {"deliver": 6, "wait": 3, "reorg": 7, "bring_back": 1},
    "limits": {"order": 8, "wait": 5},
    "freezes": {"freeze": 4, "edit": 5, "order": 2},
    "approvals": {"vote": 10, "repair_in_bulk": 3, "edit": 2},
    "rivals": {"order": 6, "reorg": 7, "vote": 1},
    "batches": {"order": 8, "fail": 4, "reorg": 6, "finalize": 2, "freeze": 1},
    "safes": {"order": 4, "fail": 2, "reorg": 4, "repair": 3, "freeze": 2, "wait": 1},
    "pools": {"order": 8, "freeze": 4, "wait": 2, "repair": 2},
    "backends": {"order": 8, "repair": 5, "fail": 3, "heal": 2, "reorg": 2},
}
_MOST_ROUNDS = 30


def names_for(sequence, theme):
    """The name of each move that could change something now, as often as it is likely."""
    facts, decisions = sequence.facts, sequence.decisions
    flows = sequence.project.flows
    statuses = {lineage.status for lineage in decisions.lineages.values()}
    may_be_halted = "failed" in statuses or any(lineage.met_reorg for lineage in decisions.lineages.values())
    is_of_use = {
        "order": len(facts.orders) < happenings.MOST_ORDERS,
        "deliver": any(flow.wait for flow in flows),
        **dict.fromkeys(
            ("sign", "execute"), sequence.project.has_carriers and owners.open_proposals(sequence)
        ),
        "heal": sequence.has_faults,
        "bring_back": sequence.dropped,
        "repair": statuses,
        "race": statuses,
        "repair_in_bulk": statuses - {"completed"},
        "vote": "waiting_approval" in statuses,
        "signal": "waiting_event" in statuses and any(flow.step_of("signal") for flow in flows),
        "resume": decisions.paused_at or may_be_halted,
        "unfreeze": decisions.frozen_at,
        "rescan": any(flow.trigger in ("Desk", "Branch") for flow in flows),
    }
    weights = Counter({move.__name__: weight for move, weight in _WEIGHTS.items()}) + Counter(
        _FAVOURED[theme]
    )
    return [name for name in weights.elements() if is_of_use.get(name, True)]


async def make(sequence, name):
    """Makes the move, and lets the services get a drawn part of the way with what follows."""
    sequence.tell(name)
    await MOVES[name](sequence)
    pace = sequence.dice.choice(
        ["all the way"] * 4 + ["one block", "no block", "no block", "indexer", "executor", "none"]
    )
    sequence.tell(f"  then: {pace}")
    if pace in ("indexer", "executor"):
        await sequence.work([pace])
    elif pace != "none":
        await sequence.go_on({"all the way": 6, "one block": 1, "no block": 0}[pace])


async def finish(sequence):
    """Takes away whatever holds runs up, retries each dead letter once, and checks how everything has ended."""
    sequence.tell("the end")
    sequence.stack.services.fault_point = None
    await happenings.heal(sequence)
    await repairs.unfreeze(sequence)
    await see_through(sequence)
    failed = [pair for pair in sequence.decisions.lineages.items() if pair[1].status == "dead_letter"]
    for subject, lineage in failed:
        await repairs.repair_one(sequence, subject, lineage, "retry")
    if failed:
        await see_through(sequence)
    await rest_checks.check_at_end(sequence)


async def see_through(sequence):
    for _ in range(_MOST_ROUNDS):
        told = len(sequence.story)
        await sequence.pass_time(PERIOD // 4)
        await sequence.finalize()
        await sequence.go_on(20)
        # A send loop can take a block to find a receipt again, and another to call it final.
        for _ in range(2):
            await sequence.mine_all()
            await sequence.work(["executor"])
        is_final = all(map(sequence.facts.is_all_final, sequence.decisions.lineages))
        is_still = is_final and len(sequence.story) == told
        changes = len(sequence.decisions.audit)
        await repairs.resume(sequence)
        for approval in (await sequence.get("approvals"))["items"]:
            for name in sequence.project.approvers:
                await repairs.cast_vote(sequence, approval, name, "approve")
        if (sequence.project.has_carriers and await owners.see_to_all(sequence)) or len(
            sequence.decisions.audit
        ) > changes:
            await sequence.go_on(20)
        elif is_still and not await repairs.is_unfinished(sequence):
            return
