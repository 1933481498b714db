"""Reorgs that remove, repeat or change any log or receipt."""

from tests.integration.model.chains import FINAL_DEPTH, FIRST, SILENT, Call, Signed
from tests.integration.model.happenings import draw_delivery, draw_fault


async def reorg(sequence):
    dice = sequence.dice
    chain = dice.choice(list(sequence.chains.values()))
    # The first block after the deployments was there before any cursor.
    shallow = range(max(chain.head - FINAL_DEPTH + 2, chain.first_block + 2), chain.head + 1)
    if not shallow:
        return
    busy = [mined.block for mined in chain.mined if mined.block in shallow]
    first, last = dice.choice([*busy, *busy, dice.choice(shallow)]), chain.head
    sequence.tell(f"  blocks {first} to {last} of {chain.name} are replaced")
    held = await chain.take_pool()
    removed = await chain.roll_back(first - 1)
    _note_reorg(sequence, removed)

    blocks = {number: [] for number in range(first, last + 1)}
    blocks[first].append(chain.call("change", 0, 0))  # so that the fork has other hashes
    if dice.random() < 0.3:
        blocks[first] += draw_delivery(sequence, chain)
    keeps_ours = True
    for mined in removed:
        if isinstance(mined.transaction, Call):
            blocks[mined.block] += _fate_of_call(sequence, chain, mined.transaction)
        elif keeps_ours := keeps_ours and dice.random() < 0.75:
            blocks[mined.block] += _fate_of_ours(sequence, chain, mined.transaction)
        else:
            sequence.tell(f"  {mined.transaction.place} is dropped")
    for number, transactions in blocks.items():
        await chain.mine(chain.timestamps[number], transactions)
    await sequence.mine(chain)
    await chain.refill_pool(held)


def _note_reorg(sequence, removed):
    ours = [mined.transaction for mined in removed if isinstance(mined.transaction, Signed)]
    sequence.facts.once_removed |= {payment.tag.payment for sent in ours for payment in sent.payments}
    for lineage in sequence.decisions.lineages.values():
        lineage.met_reorg = True
        lineage.has_completed = False
        lineage.promise = lineage.steps_when_completed = lineage.settled_since = None


def _fate_of_call(sequence, chain, call):
    dice = sequence.dice
    fate = dice.choice(["repeated"] * 3 + ["dropped", "dropped", "changed", "changed", "silenced"])
    if call.function not in ("order", "orderAtBranch", "deliver") or fate == "repeated":
        return [call]
    number, amount = call.arguments
    sequence.tell(f"  {call.function} {number} is {fate}")
    if fate == "dropped":
        sequence.dropped.append((chain, call))
        return []
    other = (
        number + 500
        if call.function == "deliver"
        else dice.choice([each for each in range(1, 10) if each != amount])
    )
    return [chain.call("change", number, SILENT if fate == "silenced" else other, tip=FIRST * 2), call]


def _fate_of_ours(sequence, chain, sent):
    """Any transaction that was ever broadcast at its nonce, perhaps behind one that changes what it does."""
    dice = sequence.dice
    winner = dice.choice(chain.rivals_of(sent))
    fate = dice.choice(["as it was", "as it was", "faulty", "faulty", "healed", "with another quote"])
    tag = dice.choice(winner.payments).tag if winner.payments else None
    sequence.tell(f"  {sent.place} is mined again{'' if tag else ', as a no-op'}, {fate}")
    if fate == "faulty" and tag:
        return [draw_fault(sequence, chain, tag.slot), winner]
    if fate == "healed":
        return [chain.call("clearFaults", tip=FIRST), winner]
    if fate == "with another quote" or (tag and sequence.project.steps[tag.step].is_quoted):
        return [chain.call("setQuote", dice.randint(2, 999), tip=FIRST), winner]
    return [winner]


async def bring_back(sequence):
    """Mines a transaction that a reorg had left out."""
    if sequence.dropped:
        chain, call = sequence.dropped.pop(sequence.dice.randrange(len(sequence.dropped)))
        sequence.tell(f"  {call.function} {call.arguments[0]} is back")
        await sequence.mine(chain, [call])
        if call.function != "deliver":
            sequence.facts.orders[call.arguments[0]].last_at = sequence.now
