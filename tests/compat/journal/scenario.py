"""Drives a release until its journal holds a run in every status, and kills it with work in hand."""

import asyncio
from datetime import timedelta

from tests.compat.journal.deployment import deliver, trigger
from tests.support.chain import ALICE, BOB
from tests.support.waiting import until

# Between them, these take every branch of the code that turns a value into part of a key.
_KEYS = (7, "a b/c:d,é#", ALICE, "long " * 50, {"z": 1.5, "a": [BOB, True, None]})


class Scenario:
    def __init__(self, rig, services):
        self.rig = rig
        self.chain = rig.chain
        self.services = services
        self.requests = []  # each keyed request, with the runs that it started
        self.reorged_out = []
        self._never = asyncio.Event()

    async def play(self):
        await self.rig.cursors_placed()
        await self._fire_each_trigger()
        await self._fail_jobs()
        await self._contend()
        await self._wait_for_messages()
        await self._ask_for_approvals()
        await self._roll_back()
        await self._die_while_busy()

    async def _start(self, workflow, status, key=None, **input):
        """The id of a new run, once it has the status."""
        key = key or f"request-{len(self.requests)}"
        run_ids = (await trigger(self.rig, workflow, key, **input))["run_ids"]
        self.requests.append({"workflow": workflow, "key": key, "input": input, "run_ids": run_ids})
        for run_id in run_ids:
            await self._reaches(run_id, status)
        return run_ids[0]

    async def _deliver(self, workflow, body, headers):
        run_ids = (await deliver(self.rig, workflow, body, headers))["run_ids"]
        self.requests.append({"workflow": workflow, "headers": headers, "body": body, "run_ids": run_ids})
        await self._reaches(run_ids[0], "completed")

    async def _reaches(self, run_id, status):
        query = "SELECT status = :status FROM rflow.workflow_runs WHERE id = :id"
        await until(lambda: self.rig.value(query, id=run_id, status=status), f"{run_id} to be {status}")

    async def _order(self, status, id, to, amount, sender=None):
        """The id of the run that a new order starts, once it has the status."""
        receipt = self.chain.send(self.chain.emitter.functions.order(id, to, amount), sender)
        query = "SELECT id::text FROM rflow.workflow_runs WHERE trigger->>'tx_hash' = :hash"
        run_id = await until(lambda: self.rig.value(query, hash=receipt["transactionHash"].to_0x_hex()))
        await self._reaches(run_id, status)
        return run_id

    async def _approve(self, run_id):
        approval_id = await self.rig.value("SELECT id FROM rflow.approvals WHERE run_id = :id", id=run_id)
        await self.rig.change(f"approvals/{approval_id}/approve")

    async def _fire_each_trigger(self):
        await self.rig.runs_in("completed", workflow="clock")
        self.chain.orders(1, 2)
        await self.rig.runs_in("completed", 2, "payout")
        self.chain.send(self.chain.protocol.functions.create())
        self.chain.send(self.chain.protocol.functions.withdraw(0, ALICE, 11))
        await self.rig.runs_in("completed", workflow="withdrawal")
        await self._deliver("hook", {"n": 1}, {"webhook-id": "msg 1"})
        await self._deliver("hook", {"n": 2}, {"Idempotency-Key": '"delivery/2"'})
        await self._deliver("invoice", {"invoice": {"year": 2026, "payee": ALICE}, "amount": 12}, {})
        await self._start("regions", "completed", key="regions")
        lines = [{"number": number, "key": key} for number, key in enumerate(_KEYS)]
        await self._start("report", "completed", key="long " * 41, lines=lines)
        await self._start("drip", "completed", account=ALICE, amount=13, amounts=[14])

    async def _fail_jobs(self):
        for path in ("/job/21/check", "/job/22/check", "/job/23/check", "/job/23/close"):
            self.rig.sink.answer(path, 400)
        await self._start("job", "dead_letter", amount=21)
        dismissed = await self._start("job", "dead_letter", amount=22)
        await self.rig.change(f"runs/{dismissed}/dismiss", reason="it can wait")
        stuck = await self._start("job", "dead_letter", amount=23)
        await self.rig.change(f"runs/{stuck}/rollback", reason="user_request", metadata={"ticket": 23})
        await self._reaches(stuck, "rollback_failed")
        await self.rig.runs_in("completed", 4, "pager")

    async def _contend(self):
        await self._start("in_turn", "waiting_delay", account=ALICE, amount=31)
        await self._start("in_turn", "queued", account=ALICE, amount=32)
        await self._start("first_only", "waiting_delay", account=ALICE, amount=33)
        await self._start("first_only", "skipped", account=ALICE, amount=34)
        await self._start("last_only", "waiting_delay", amount=35)
        await self._start("last_only", "waiting_delay", amount=36)

    async def _wait_for_messages(self):
        """Two runs want message 7. One takes it, while the other has yet to begin its wait."""
        await self._order("waiting_delay", 7, BOB, 1)
        taker = await self._order("waiting_event", 7, BOB, 0)
        self.chain.message(7, 41)
        await self._reaches(taker, "completed")
        await self._order("waiting_event", 8, BOB, 0)

    async def _ask_for_approvals(self):
        await self._order("waiting_approval", 1001, ALICE, 1001)
        cancelled = await self._order("waiting_approval", 1002, ALICE, 1002)
        await self.rig.change(f"runs/{cancelled}/cancel", reason="a mistake")
        # From an account of its own, whose nonce is still free when the transaction comes back.
        orphan = await self._order("waiting_approval", 1003, ALICE, 1003, self.chain.web3.eth.accounts[1])
        (tx_hash,) = self.chain.web3.eth.get_block("latest")["transactions"]
        self.reorged_out.append(self.chain.raw({"transactionHash": tx_hash}))
        self.chain.reorg(1)
        await self._reaches(orphan, "orphaned")
        await self._start("payroll", "waiting_approval", amounts=[51, 52])

    async def _roll_back(self):
        await self._start("booking", "rolled_back", name="whole", amounts=[61])
        self.rig.sink.hold("/booking/62/tell", self._never)
        await self._start("booking", "rolling_back", name="half", amounts=[62, 63])
        await until(lambda: self.rig.sink.at("/booking/62/tell"))

    async def _die_while_busy(self):
        rig = self.rig
        rig.sink.hold("/job/24/check", self._never)
        await self._start("job", "running", amount=24)
        await until(lambda: rig.sink.at("/job/24/check"))
        approved = await self._order("waiting_approval", 1004, ALICE, 1004)
        payroll = await self._start("payroll", "waiting_approval", amounts=[53, 54, 55])
        # One block holds the payroll's first item and an order. The sends that follow from them stay unmined.
        self.chain.mine_on_demand(False)
        await self._approve(payroll)
        await until(self.chain.pool)
        self.chain.order(3, ALICE, 3)
        self.chain.mine()
        await until(lambda: len(self.chain.pool()) == 2)
        await rig.indexed()
        await rig.runs_in("completed", workflow="blocks")
        await rig.incident("__balance:hot:main")
        await until(lambda: rig.value("SELECT bool_and(due_at IS NULL) FROM rflow.notices"))
        for name in ("monitor", "indexer", "executor"):
            self.services[name].kill()
        await self._approve(approved)
        await self._start("job", "queued", amount=25)


async def rewind_clock(rig, since):
    """Makes the cron workflow's times due from that moment on."""
    moment = since - timedelta(seconds=1)
    await rig.sql("UPDATE rflow.workflows SET resumed_at = :moment WHERE name = 'clock'", moment=moment)
    await rig.sql("UPDATE rflow.schedules SET read_until = :moment", moment=moment)
