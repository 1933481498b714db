"""One drawn project that takes deposits, on the model's stack. Its amounts come from balances, so they carry no tags."""

import json
from dataclasses import dataclass

from rflow_engine.workflows import applying
from rflow_project.loading import load_project
from tests.integration.model.chains import FINAL_DEPTH, Call
from tests.integration.model.deposits import checks
from tests.support.deposits import BOOK, crediting, sweep
from tests.support.projects import merge

BOTH = ("indexer", "executor")
CUSTOMERS = 2


@dataclass(frozen=True)
class Deposit:
    call: Call
    to: str
    token: str
    amount: int  # no two have the same


class Desk:
    def __init__(self, stack, dice):
        self.stack = stack
        self.dice = dice
        self.chain = stack.chains["main"]
        self.confirmations = dice.choice([0, 0, 1])
        self.name = "credit"
        self.renamed_from = None
        self._books = dice.random() < 0.5
        self._step = dice.choice(["", "", "", "retry: {attempts: 2}", "timeout: 10m"])
        self._more = dice.choice(
            ["gas_from: hot"] * 3 + ["gas_from: hot, expires_after: 10m", "gas_from: desk"]
        )
        self.keys = {}  # by address
        self.deposits = []
        self.dropped = []
        self.stops = {}  # each pause and freeze, with the places that had been taken before it
        self.has_reorged = False
        self.broadcast = {}  # by place
        self.story = [f"confirmations {self.confirmations}, {self._step}, {self._more}, books: {self._books}"]

    def tell(self, line):
        self.story.append(line)

    async def begin(self):
        await self.stack.reset()
        await self.apply()
        await self.stack.services.start()
        await self.work()
        for key in range(CUSTOMERS):
            self.keys[(await self.change("address-sets/customers/derive", key=key))["result"]["address"]] = (
                str(key)
            )

    async def apply(self):
        stack, chain = self.stack, self.chain
        steps = [*[BOOK] * self._books, sweep(more=self._more, step=self._step)]
        network = {"chain_id": chain.chain_id, "rpc": chain.url, "confirmations": self.confirmations}
        document = merge(
            {
                "name": "model",
                "config": {"audit_reads": False},
                "vars": {"sink": stack.receiver.url, "edits": len(self.story)},
                "networks": {"main": network | {"max_reorg_depth": FINAL_DEPTH, "gas": {"bump_after": "5m"}}},
                "signers": {
                    "hot": {"private_key": "${HOT_KEY}"},
                    "spare": {"private_key": "${SPARE_KEY}"},
                    "desk": {"pool": ["hot", "spare"]},
                },
                "contracts": {
                    "Token": {"abi": [], "deployments": {"main": {"address": chain.addresses["Jar"]}}}
                },
            },
            crediting(*steps, name=self.name, renamed_from=self.renamed_from, rollback_window="unlimited"),
        )
        path = stack.folder / "rflow.yaml"
        path.write_text(json.dumps(document))
        await stack.services.database.transact(
            applying.apply, load_project(path, stack.variables), actor="model"
        )
        await stack.services.follow_revision()

    async def get(self, path, **query):
        reply = await self.stack.services.api.get(path, params=query)
        assert reply.status_code == 200, reply.text
        return reply.json()

    async def change(self, path, **fields):
        """The reply, or None if it is refused."""
        reply = await self.stack.services.api.post(
            path, json={"confirm": True, "reason": "the model", **fields}
        )
        assert reply.status_code in (200, 409), reply.text
        self.tell(f"  {path}: {reply.json().get('detail') or 'done'}")
        return reply.json() if reply.status_code == 200 else None

    async def runs(self):
        """The newest of each lineage."""
        found = reversed((await self.get("runs", limit=500))["items"])
        return list({run["lineage_id"]: run for run in found}.values())

    async def balance(self, address, token, block="latest"):
        if token == "native":
            return int(await self.chain.rpc("eth_getBalance", address, block), 16)
        asking = {"to": self.chain.addresses["Jar"], "data": "0x70a08231" + address[2:].rjust(64, "0")}
        return int(await self.chain.rpc("eth_call", asking, block), 16)

    async def mine(self, transactions=()):
        await self.stack.journal.pass_time(1)
        await self.chain.mine(self.stack.journal.now, transactions)

    async def work(self, names=BOTH):
        self.stack.services.nudge()
        await self.stack.services.work(self.dice, names, self)

    async def go_on(self, blocks):
        await self.work()
        for _ in range(blocks):
            chain = self.chain
            if not (chain.pool or (chain.mined and chain.mined[-1].block > chain.head - self.confirmations)):
                return
            await self.mine()
            await self.work()

    async def after_turn(self, loop):
        for sent in await self.chain.read_pool() if loop.startswith("sends of") else ():
            await checks.check_transaction(self, sent)
