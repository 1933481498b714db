"""Everything that can go wrong, in an order drawn from a seed. The processes' own timing is not seeded."""

import asyncio
import random
from collections import Counter
from contextlib import suppress

import httpx
from web3.exceptions import Web3RPCError

from rflow_values.errors import RflowError
from tests.support.chain import ALICE
from tests.support.pools import Pool
from tests.support.providers.profiles import PROFILES
from tests.support.proxy import Hangup, Refusal
from tests.support.safes import ANN

BLOCK_TIME = 0.2
DEEPEST_REORG = 6
LAST_OF_LINEAGE = "SELECT id, status FROM rflow.workflow_runs run WHERE NOT EXISTS (SELECT FROM rflow.workflow_runs WHERE parent_run_id = run.id)"
_FAULT_POINTS = {
    "executor": ("send.after_nonce", "send.after_signing", "send.after_broadcast", "steps.before_commit", ""),
    "indexer": ("indexer.before_cursor_commit", "", ""),
}


class Storm:
    workflows = ("payout",)
    signers = ("hot", "desk", "board")

    def __init__(self, rig, proxy, postgres, service, seed, program=None):
        self.service = service
        self.rig, self.chain, self.proxy, self.postgres, self.program = (
            rig,
            rig.chain,
            proxy,
            postgres,
            program,
        )
        self.dice, self.done, self.ordered = random.Random(seed), Counter(), 0
        self.pool = Pool(proxy, ("geth", "reth", "arbitrum")[seed % 3])
        self._orders, self._endings, self._floor = [], [], self.chain.head
        self._first_nonce = self.chain.nonce(self.chain.owner)
        self._replicas = []

    def start(self):
        services = ("indexer", "executor") * 2
        self._replicas = [(service, self.rig.spawn(service, program=self.program)) for service in services]

    @property
    def faults(self):
        return [
            self.kill,
            self.freeze,
            self.restart_postgres,
            self.reorg,
            self.reorg,
            self.break_rpc,
            self.change_provider,
            self.spike_fees,
            self.repair,
            self.repair,
            self.rescan,
        ]

    async def rage(self, events, rounds):
        """Each kind of fault comes once before any comes twice."""
        if not self._replicas:
            self.start()
        faults = self.faults
        await asyncio.gather(*(process.url() for _, process in self._replicas))
        await self.rig.cursors_placed()
        self.chain.mine_on_demand(False)
        deck = []
        for left in range(rounds, 0, -1):
            self._order((events - self.ordered) // left)
            await self.between_faults()
            fault = (deck := deck or self.dice.sample(faults, len(faults))).pop()
            self.done[fault.__name__] += 1
            await fault()

    async def between_faults(self):
        for _ in range(self.dice.randint(3, 6)):
            await self.block()

    async def mend(self):
        """What an operator does about a halt, a dead letter, or a run that they had cancelled."""
        incidents = await self.rig.open_incidents()
        for workflow in self.workflows:
            if f"__reorg:{workflow}" in incidents:
                await self.operate(f"workflows/{workflow}/resume")
        for run_id, status in await self.rig.sql(
            f"{LAST_OF_LINEAGE} AND status IN ('dead_letter', 'cancelled')"
        ):
            await self.operate(f"runs/{run_id}/{'retry' if status == 'dead_letter' else 'replay'}")

    async def calm(self):
        while self._endings:
            await self.block()
        for place, (service, process) in enumerate(self._replicas):
            if process.is_rigged:
                process.kill()
                self._replicas[place] = service, self.rig.spawn(service, program=self.program)

    def halt(self):
        for _, process in self._replicas:
            process.kill()

    async def block(self):
        """One block's time, after which faults that have run their course end."""
        await asyncio.sleep(BLOCK_TIME)
        self.chain.mine()
        while self.service and self.service.unread:  # an owner signs whatever is proposed, rejections too
            self.service.confirm(ANN, self.service.unread.pop())
        due, self._endings = (
            [end for left, end in self._endings if left <= 1],
            [(left - 1, end) for left, end in self._endings if left > 1],
        )
        for end in due:
            end()
        for place, (service, process) in enumerate(self._replicas):
            if process.popen.poll() is not None:
                assert process.popen.returncode == -9, process.output[-3000:]
                self.done["processes killed"] += 1
                self._replicas[place] = service, self.rig.spawn(service, program=self.program)

    def _later(self, fewest, most, end):
        self._endings.append((self.dice.randint(fewest, most), end))

    def _order(self, count):
        self.send_as_owner(
            self.chain.emitter.functions.orders(self.ordered + 1, count, ALICE).build_transaction
        )
        self.ordered += count

    def send_as_owner(self, build):
        """`build` makes a transaction from its common fields. `gossip` has it mined in the end."""
        fields = {
            "from": self.chain.owner,
            "chainId": self.chain.chain_id,
            "nonce": self._first_nonce + len(self._orders),
            "gas": 1_000_000,
            "gasPrice": 10**13,
        }
        signed = self.chain.web3.eth.account.sign_transaction(build(fields), _OWNER_KEY)
        self._orders.append(signed.raw_transaction.to_0x_hex())
        self._send(self._orders[-1:])

    def _send(self, raws):
        for raw in raws:
            with suppress(Web3RPCError):
                self.chain.web3.eth.send_raw_transaction(raw)

    def gossip(self):
        """Every order that a reorg dropped comes back in the end."""
        self._send(self._orders[self.chain.nonce(self.chain.owner) - self._first_nonce :])

    async def kill(self):
        """Both replicas of a service, at random. Their successors die at a named point."""
        victim = self.dice.choice(["executor", "executor", "indexer"])
        points = _FAULT_POINTS[victim] if self.program is None else _FAULT_POINTS[victim][2:3]
        for place, (service, process) in enumerate(self._replicas):
            if service == victim:
                process.kill()
                self.done["processes killed"] += 1
                self._replicas[place] = (
                    service,
                    self.rig.spawn(service, program=self.program, RFLOW_FAULT=self.dice.choice(points)),
                )
        for _ in range(10):
            await self.block()

    async def freeze(self):
        _, process = self.dice.choice(self._replicas)
        process.signal("STOP")
        self._later(8, 20, lambda: process.signal("CONT"))

    async def restart_postgres(self):
        await asyncio.to_thread(self.postgres.stop, "immediate")
        await asyncio.to_thread(self.postgres.start)

    async def reorg(self):
        """It is deeper than the confirmations. What it drops comes back at once, later, or (if ours) never."""
        head = self.chain.head
        depth = min(self.dice.choice([1, 3, DEEPEST_REORG, DEEPEST_REORG]), head - self._floor)
        blocks = [self.chain.web3.eth.get_block(number, True) for number in range(head - depth + 1, head + 1)]
        ours = [
            self.chain.raw({"transactionHash": tx["hash"]})
            for block in blocks
            for tx in block["transactions"]
            if tx["from"] != self.chain.owner
        ]
        self.chain.rpc("anvil_dropAllTransactions")
        self.chain.reorg(depth)
        if self.dice.random() < 0.5:
            self._send(ours)
        self._later(1, self.dice.choice([1, 8]), self.gossip)

    async def break_rpc(self):
        proxy, dice = self.proxy, random.Random(self.dice.random())

        async def loses_the_reply(raw):
            await self.pool.offer(raw)
            raise dice.choice(
                [Hangup(), Refusal("nonce too low"), Refusal("something new"), Refusal("", status=502)]
            )

        method, rule = dice.choice(
            [
                ("eth_sendRawTransaction", loses_the_reply),
                ("eth_getTransactionReceipt", lambda _: None),
                ("eth_getLogs", lambda _: []),
                (
                    "eth_getBlockByNumber",
                    lambda block, full: proxy.ask(
                        "eth_getBlockByNumber",
                        hex(self._floor) if block == "latest" and dice.random() < 0.5 else block,
                        full,
                    ),
                ),
                ("*", None),
            ]
        )
        if rule:
            proxy.rules[method] = rule
        else:
            proxy.refuse(method, "too many requests", status=dice.choice([429, 503]))

        def end():
            proxy.rules.pop(method, None)
            proxy.rules.setdefault("eth_sendRawTransaction", self.pool.offer)

        self._later(3, 10, end)

    async def change_provider(self):
        self.proxy.habits = PROFILES[self.dice.choice(list(PROFILES))]()
        self._later(10, 25, self.proxy.habits.clear)

    async def spike_fees(self):
        self.chain.rpc("anvil_setNextBlockBaseFeePerGas", hex(self.dice.randint(10, 150) * 10**9))

    async def rescan(self):
        """Through a plan, since an indexer that is behind would make the same call a skip."""
        path, block = (
            f"cursors/{self.dice.choice(self.workflows)}/main/set",
            max(self._floor, self.chain.head - self.dice.randint(1, 80)),
        )
        with suppress(httpx.HTTPError):
            plan = (await self.rig.post(path, block=block)).json().get("plan")
            if plan and "RESCANS" in plan["warnings"][0]:
                await self.operate(path, block=block, plan_id=plan["id"])

    async def repair(self):
        kind = self.dice.choice(["runs", "runs", "pause", "freeze"])
        workflow = self.dice.choice(self.workflows)
        if kind == "runs":
            with suppress(RflowError):
                found = await self.rig.sql("SELECT id FROM rflow.workflow_runs ORDER BY seq DESC LIMIT 100")
                dice = random.Random(self.dice.random())
                chosen = dice.sample(found, min(len(found), 6)) * 2
                paths = [
                    f"runs/{run_id}/{dice.choice(['retry', 'replay', 'cancel'])}" for (run_id,) in chosen
                ]
                in_bulk = self.operate(f"runs/{dice.choice(['retry', 'cancel'])}", workflow=workflow)
                await asyncio.gather(in_bulk, *map(self.operate, paths))
            return
        signer = self.dice.choice(self.signers)
        stop, go, fields = (
            (f"workflows/{workflow}/pause", f"workflows/{workflow}/resume", {})
            if kind == "pause"
            else (f"signers/{signer}/freeze", f"signers/{signer}/unfreeze", {"cancel_pending": True})
        )
        await self.operate(stop, **fields)
        for _ in range(3):
            await self.block()
        while await self.operate(go) == 503:
            await self.block()

    async def operate(self, path, **fields):
        with suppress(httpx.HTTPError):
            reply = await self.rig.post(path, confirm=True, **fields)
            assert reply.status_code != 500, path
            self.done["repairs applied"] += reply.status_code == 200
            return reply.status_code
        return 503


_OWNER_KEY = "0xac0974bec39a17e36ba4a6b4d238ff944bacb478cbed5efcae784d7bf4f2ff80"  # anvil's first account
