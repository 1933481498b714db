"""Payments by every carrier, many of them equal, while the journal is backed up, lost and recovered.

A restore forgets runs' ids, so this oracle only counts: no payee may get an amount more often than it was asked for.
"""

import json
from collections import Counter
from random import Random

from rflow_engine import restoring
from rflow_engine.workflows import applying
from rflow_project.loading import load_project
from tests.integration.model import owners
from tests.integration.model.chains import FINAL_DEPTH
from tests.integration.model.deposits import moves
from tests.integration.model.deposits.desk import Desk
from tests.support.carriers import payee, transfer
from tests.support.projects import manual, merge, on_order
from tests.support.safes import ANN

_MOVES_A_SEQUENCE = 14
_AMOUNTS = (1, 1000, 10**6)  # a payee's balance shows how often it got each
_SIGNERS = ("hot", "desk", "treasury", "board")
_BOOK = '{id: book, http_call: {url: "${{ vars.sink }}/credits", body: {order: "${{ %s }}"}}}'


class Payroll(Desk):
    def __init__(self, stack, dice):
        super().__init__(stack, dice)
        self.chains = stack.chains
        self.name = "orders"
        self._signers = {name: dice.choice(_SIGNERS) for name in ("orders", "requests")}
        self._batch = dice.choice(["", f"batch: {{max: 3, wait: 3s, via: '{self.chain.via}'}}"])
        self._approval = dice.choice(["", "approval: {if: '${{ %s > 1000 }}'}, "])
        self.story = [f"confirmations {self.confirmations}, {self._signers}, {self._batch}, {self._approval}"]
        self.owed = Counter()
        self.requests = {}  # amounts, by key

    async def begin(self):
        await self.stack.reset()
        await self.apply()
        await self.stack.services.start()
        await self.work()
        await self.stack.journal.back_up()

    def _steps(self, name, identity, amount):
        pay = transfer(self._signers[name], f'"{payee(0)}"', amount, self._batch, token=None)
        return f"[{_BOOK % identity}, {{id: pay, {self._approval and self._approval % amount}{pay}}}]"

    async def apply(self):
        stack, chain = self.stack, self.chain
        safe = {"address": chain.safe.address}
        network = {"chain_id": chain.chain_id, "rpc": chain.url, "confirmations": self.confirmations}
        trigger = "{event: {contract: Desk, name: Order, network: main}}"
        document = merge(
            {
                "name": "model",
                "config": {"audit_reads": False},
                "vars": {"sink": stack.receiver.url},
                "networks": {"main": network | {"max_reorg_depth": FINAL_DEPTH, "gas": {"bump_after": "5m"}}},
                "signers": {
                    "hot": {"private_key": "${HOT_KEY}"},
                    "spare": {"private_key": "${SPARE_KEY}"},
                    "desk": {"pool": ["hot", "spare"]},
                    "treasury": {"safe": safe | {"module": "hot"}},
                    "board": {
                        "safe": safe
                        | {"proposer": "hot", "service": "${SAFE_SERVICE}", "api_key": "${SAFE_KEY}"}
                    },
                },
                "contracts": {
                    "Desk": {
                        "abi": ["event Order(uint256 id, uint256 amount)"],
                        "deployments": {"main": {"address": chain.addresses["Desk"]}},
                    }
                },
            },
            on_order(
                self._steps("orders", "trigger.args.id", "trigger.args.amount"), "orders", trigger=trigger
            ),
            manual(self._steps("requests", "trigger.input.key", "trigger.input.amount"), "requests"),
        )
        path = stack.folder / "rflow.yaml"
        path.write_text(json.dumps(document))
        await stack.services.database.transact(
            applying.apply, load_project(path, stack.variables), actor="model"
        )
        await stack.services.follow_revision()

    async def after_turn(self, loop):
        for sent in await self.chain.read_pool() if loop.startswith("sends of") else ():
            self.broadcast[sent.place] = sent
            self.tell(f"    {sent.place.account[:6]} at nonce {sent.place.nonce}: {sent.hash[:8]}")

    async def paid(self):
        balance = await self.balance(payee(0), "native")
        return +Counter({amount: balance // amount % 1000 for amount in _AMOUNTS})

    async def recover(self, **words):
        """Its plan's details, after applying it."""
        reply = await self.stack.services.with_jobs(self.change("signers/hot/recover", **words))
        await self.chain.read_pool()
        details = reply["plan"]["details"]
        self.tell(
            f"    {reply['plan']['summary']}, {details['pending']} pending, {len(details['without_run'])} with no run"
        )
        return details


async def order(desk):
    amounts = desk.dice.choices(_AMOUNTS, k=desk.dice.choice([1, 2, 3]))
    calls = [
        desk.chain.call("order", desk.owed.total() + place + 1, amount, tip=10**9)
        for place, amount in enumerate(amounts)
    ]
    desk.owed.update(amounts)
    desk.tell(f"  {amounts}")
    await desk.mine(calls)


async def request(desk):
    key, amount = f"r{len(desk.requests)}", desk.dice.choice(_AMOUNTS)
    desk.requests[key] = amount
    desk.owed[amount] += 1
    await desk.change("workflows/requests/trigger", key=key, input={"key": key, "amount": amount})


async def request_again(desk):
    for key, amount in desk.requests.items():
        await desk.change("workflows/requests/trigger", key=key, input={"key": key, "amount": amount})


async def approve(desk):
    for each in (await desk.get("approvals"))["items"]:
        await desk.change(f"approvals/{each['id']}/approve")


async def sign(desk):
    for fields in owners.open_proposals(desk):
        desk.chain.service.confirm(ANN, fields)
    await desk.stack.journal.pass_time(61)  # rflow asks the service only so often


async def back_up(desk):
    await desk.stack.journal.back_up()


async def restore(desk):
    services = desk.stack.services
    await services.stop()
    await desk.stack.journal.restore()
    await desk.stack.journal.pass_time(5)
    await services.database.transact(restoring.note_restore, "model")
    await services.start()
    await desk.work()


async def recover(desk):
    await desk.recover(cancel_pending=desk.dice.random() < 0.3)


async def decide(desk):
    """Every trigger comes again in the end. So an operator who gives each found call to a held payment is right."""
    services = desk.stack.services
    for each in (await desk.recover())["held"]:
        words = {"confirm": True, "paid": [str(each["run_id"])]}
        reply = await services.with_jobs(services.api.post("signers/hot/recover", json=words))
        desk.tell(f"  {each['run_id']} was paid: {reply.json().get('detail') or 'done'}")
        assert reply.status_code in (200, 422), reply.text


_WEIGHTS = {
    order: 6,
    request: 3,
    request_again: 1,
    approve: 2,
    sign: 2,
    back_up: 2,
    restore: 3,
    recover: 4,
    decide: 1,
    moves.mine: 1,
    moves.wait: 1,
    moves.doom: 1,
    moves.reorg: 1,
}


async def _finish(desk):
    desk.tell("the end")
    desk.stack.services.fault_point = None
    while desk.dropped:
        await moves.bring_back(desk)
    for round_number in range(12):
        await request_again(desk)
        await desk.go_on(5)
        for move in (approve, sign):
            await move(desk)
            await desk.go_on(5)
        await (desk.recover(cancel_pending=True) if round_number % 3 == 2 else decide(desk))
        await desk.change("workflows/orders/resume")
        for name in ("orders", "requests"):
            await desk.change("runs/retry", workflow=name, status="dead_letter")
        await desk.stack.journal.pass_time(310)
        await desk.go_on(10)
        for _ in range(FINAL_DEPTH + 1):
            await desk.mine()
        await desk.go_on(10)
        assert not await desk.paid() - desk.owed, f"{await desk.paid() - desk.owed} is paid twice"
        if Counter(run["status"] for run in await desk.runs()) == Counter(completed=desk.owed.total()):
            return


async def _check_at_end(desk):
    runs = [await desk.get(f"runs/{run['id']}") for run in await desk.runs()]
    # Only a person can tell whether a proposal that the backup had not posted yet is the one that was executed.
    left = [run for run in runs if run["status"] != "completed"]
    assert all((run["error"] or {}).get("kind") == "outcome_unknown" for run in left), [
        (run["status"], run["error"], run["waiting_for"]) for run in left
    ]
    assert await desk.paid() == desk.owed, (
        f"{desk.owed - await desk.paid()} is never paid, and named to nobody"
    )
    keys = {(key, body["order"]) for key, body in desk.stack.receiver.credits}
    assert len(keys) == desk.owed.total(), "an order is booked under a second key"
    if left:
        return

    async def reconcile():
        await desk.change("signers/hot/recover")
        started = await desk.stack.services.api.post(
            "ledger/reconciliations", json={"from_block": desk.chain.first_block + 1}
        )
        while (report := await desk.get(f"ledger/reconciliations/{started.json()['id']}"))[
            "status"
        ] == "running":
            pass
        return report

    report = await desk.stack.services.with_jobs(reconcile())
    assert report["agrees"] and not report["unasked"], report


async def play_one(stack, seed):
    desk = Payroll(stack, Random(seed))
    try:
        await desk.begin()
        for move in [order, *desk.dice.choices(list(_WEIGHTS), list(_WEIGHTS.values()), k=_MOVES_A_SEQUENCE)]:
            await moves.make(desk, move)
            assert not await desk.paid() - desk.owed, f"{await desk.paid() - desk.owed} is paid twice"
        await _finish(desk)
        await _check_at_end(desk)
    except Exception as error:
        error.add_note("\n".join([f"seed {seed}", *desk.story]))
        raise
    return len(desk.broadcast)
