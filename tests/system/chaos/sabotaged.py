"""`rflow` with one safeguard broken, to show that the audit can fail: sabotaged.py NAME ARGUMENTS..."""

import sys

from rflow.cli import main
from rflow_executor.sending import broadcast
from rflow_journal import runs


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


if __name__ == "__main__":
    {"claim gate": break_the_claim_gate, "write-ahead": break_the_write_ahead}[sys.argv.pop(1)]()
    main()
