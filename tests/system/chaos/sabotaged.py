"""`rflow` with safeguards broken, to show that the audit can fail: sabotaged.py NAME,NAME ARGUMENTS..."""

import random
import sys

from rflow.cli import main
from rflow_engine.lineages import idempotency
from rflow_engine.memory.base import Found
from rflow_engine.memory.stored import StoredMemory
from rflow_engine.sends import shares
from rflow_engine.sends.proof import Proof
from rflow_executor.sending import broadcast, carried, verdicts
from rflow_executor.sending.proposals import deciding
from rflow_executor.sending.sweeping import top_ups
from rflow_journal import counters, runs
from rflow_journal.statuses import SendEffect


def break_the_claim_gate():
    async def nothing_is_claimed(*_):
        return []

    runs.claimed = nothing_is_claimed


def break_the_write_ahead():
    journal, send, unwritten = broadcast._journal, broadcast.Broadcaster._broadcast, []

    async def put_off(db, turn, unmined, signed):
        unwritten[:] = signed
        return True

    async def send_first(self, turn, ready, notes):
        await send(self, turn, ready, notes)
        if unwritten:
            await turn.database.transact(journal, turn, [], unwritten)
            unwritten.clear()

    broadcast._journal, broadcast.Broadcaster._broadcast = put_off, send_first


def break_a_batchs_proof():
    """Now and then, the last payment of a batch is said to have had no effect."""
    proofs = shares.batch_proofs

    def but_for_the_last(payments, logs):
        found = proofs(payments, logs)
        if random.random() < 0.5:
            found[-1] = (Proof(SendEffect.NO_EFFECT, "it is overlooked"), [])
        return found

    shares.batch_proofs = but_for_the_last


def break_a_proposals_outcome():
    """Now and then, an executed proposal is taken for another transaction at its nonce."""
    decisions = deciding._decisions

    async def mistaken(turn, proposal, payments, found, receipt):
        if random.random() < 0.5:
            return carried.lost(proposal, payments, verdicts.replaced(receipt, "it is mistaken"))
        return await decisions(turn, proposal, payments, found, receipt)

    deciding._decisions = mistaken


def break_the_wait_for_a_signal():
    async def has_come(*_):
        return Found({"ok": True})

    StoredMemory.signal = has_come


def break_the_mark_of_gas_money():
    top_ups.GAS_MARK = b""


def break_the_counter():
    async def keep(*_):
        pass

    counters.give_back = keep


def break_the_keys():
    idempotency.space_of_lineage = lambda run: run.lineage_id


def break_the_fee_shares():
    shares.split = lambda total, count: [total // (count + 1)] * count


SABOTAGES = {
    "claim gate": break_the_claim_gate,
    "write-ahead": break_the_write_ahead,
    "batch proof": break_a_batchs_proof,
    "proposal": break_a_proposals_outcome,
    "signal": break_the_wait_for_a_signal,
    "gas mark": break_the_mark_of_gas_money,
    "counter": break_the_counter,
    "keys": break_the_keys,
    "fee shares": break_the_fee_shares,
}

if __name__ == "__main__":
    for name in sys.argv.pop(1).split(","):
        SABOTAGES[name]()
    main()
