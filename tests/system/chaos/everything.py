"""A deployment that does every job at once, and the storm that it meets. Each payment's amount is its id."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

import httpx

from rflow.local.ports import free_port
from rflow_values.errors import RflowError
from tests.compat.journal.dumps import dump_journal
from tests.support import deposits
from tests.support.backends import FUNCTIONS
from tests.support.carriers import transfer
from tests.support.chain import ALICE
from tests.support.every_carrier import BOOK_ORDER, STEPS
from tests.support.projects import PAY, declared, merge, on_order
from tests.system.chaos.storm import DEEPEST_REORG, Storm

# The first id of each job, and how many of them come to one share of the work.
JOBS = {"legacy": (1, 10), "payout": (100_001, 35), "payroll": (200_001, 2), "bridge": (300_001, 6)}
PAYMENTS_IN_A_SHARE = 250
LIST = 100  # the payments of one payroll
DECLINED = 6  # the risk check refuses each bridge order whose id this divides
DEPOSITS = 4  # in one share
ADDRESSES = 20
_LONGEST_LULL = 50  # blocks
NETWORK = {
    "confirmations": 1,
    "max_reorg_depth": 3 * DEEPEST_REORG,
    "poll_interval": "200ms",
    "gas": {"bump_after": "3s", "max_fee": "400 gwei"},
}
FUNCTIONS_SOURCE = f"""
from rflow_sdk import Context, Functions

functions = Functions()

@functions.step
def shares(id: int, context: Context):
    with open("calls.txt", "a") as calls:
        print(id, context.idempotency_key, file=calls)
    return list(range(id * {LIST}, (id + 1) * {LIST}))
"""
_LISTERS = ("hot", "desk", "treasury", "board")
_PAYROLL = ["{id: list, python: {function: shares, args: {id: '${{ trigger.args.id }}'}}}"] + [
    f"{{id: pay{place}, if: '${{{{ trigger.args.id % {len(_LISTERS)} == {place} }}}}', for_each: {{items: '${{{{ steps.list.result }}}}'}}, "
    f"{transfer(signer, 'trigger.args.to', 'item', f'batch: {{max: {LIST}, wait: 500ms, via: Via}}')}}}"
    for place, signer in enumerate(_LISTERS)
]
_BRIDGE = [
    "{id: count, counter: {key: orders}}",
    """{id: ask, http_call: {url: "${{ vars.sink }}/ask", body: {id: "${{ trigger.args.id }}", url: "${{ signal_url('risk') }}"}}}""",
    "{id: verdict, wait_for: {signal: risk, from: url}}",
    f"{{id: pay, if: '${{{{ steps.verdict.body.ok }}}}', send_transaction: {PAY.replace('main', 'far')}}}",
]


def _job(name, steps):
    return on_order(
        f"[{', '.join(steps)}]", name, trigger=f"{{event: {{contract: {name}, name: Order, network: main}}}}"
    )


class EverythingStorm(Storm):
    workflows = (*JOBS, "credit")
    signers = ("hot", "desk", "board", "deposits")

    def __init__(self, rig, proxy, cluster, service, far, seed, program):
        self.emitters = {name: rig.chain.deploy("Emitter") for name in JOBS}
        rig.chain.give(rig.chain.owner, 10**12)
        super().__init__(rig, proxy, cluster.primary, service, seed, program)
        self.cluster, self.far = cluster, far
        self.customers = {}  # each one's key, by address
        self.backup, self.rounds_to_backup = None, 0
        self._next = {name: first for name, (first, _) in JOBS.items()}
        self._deposited = self._asks_heard = 0
        self._unanswered = []
        self._functions, self._functions_port = None, free_port()
        rig.variables |= {
            "PHRASE": deposits.PHRASE,
            "SIGNAL_SECRET": "the-secret-of-the-signals",
            "FUNCTIONS_SECRET": "the-secret-of-the-functions",
            "FUNCTIONS_URL": f"http://127.0.0.1:{self._functions_port}",
        }
        (rig.folder / "jobs.py").write_text(FUNCTIONS_SOURCE)

    @property
    def first_project(self):
        """What the first release can run."""
        legacy = _job("legacy", [f"{{id: pay, send_transaction: {PAY}}}"])
        return merge(declared(**self.emitters), legacy, {"networks": {"main": NETWORK}})

    @property
    def whole_project(self):
        config = {
            "monitoring": {"interval": "1s"},
            "public_url": self.rig.sink.url,
            "signal_secret": "${SIGNAL_SECRET}",
        }
        return merge(
            self.first_project,
            {"config": config, "networks": {"far": NETWORK}},
            FUNCTIONS,
            _job("payout", [BOOK_ORDER, *STEPS]),
            _job("payroll", _PAYROLL),
            _job("bridge", _BRIDGE),
            deposits.crediting(deposits.BOOK, deposits.sweep()),
        )

    @property
    def faults(self):
        return [*super().faults, self.fail_over, self.reorg_far, self.restart_functions]

    def emit(self, job, count):
        orders = self.emitters[job].functions.orders(self._next[job], count, ALICE)
        self.send_as_owner(orders.build_transaction)
        self._next[job] += count

    def _order(self, count):
        """That many shares of each job but the first release's."""
        self.ordered += count
        for job, (_, each) in JOBS.items():
            if count and job != "legacy":
                self.emit(job, count * each)
        for _ in range(count * DEPOSITS):
            self._deposited += 1
            to, amount = self.dice.choice(list(self.customers)), self._deposited
            if amount % 2:
                self.send_as_owner(self.chain.token.functions.transfer(to, amount).build_transaction)
            else:
                self.send_as_owner(lambda fields: fields | {"to": to, "value": deposits.COIN + amount})  # noqa: B023

    async def block(self):
        await super().block()
        self.far.mine()
        await self._answer_risk_checks()

    async def between_faults(self):
        """Lets the work catch up to within a share or two, so that the faults meet all of it and not only its start."""
        made = "SELECT count(*) FROM rflow.sends WHERE status = 'confirmed' AND amount > 0 AND NOT is_carrier"
        for turn in range(_LONGEST_LULL):
            with suppress(RflowError):
                if await self.rig.value(made) >= (self.ordered - 2) * PAYMENTS_IN_A_SHARE:
                    break
                if turn % 5 == 0:
                    await self.mend()
            await self.block()
        await super().between_faults()
        self.rounds_to_backup -= 1
        if self.rounds_to_backup == 0:
            self.backup = await asyncio.to_thread(dump_journal, self.postgres, self.postgres.url())

    def answer_all_again(self):
        """A restored journal has lost the signals that were given since its backup."""
        self._asks_heard = 0

    async def _answer_risk_checks(self):
        """As a service does that tries each answer until it is taken, or its URL is gone."""
        if "admin" not in self.rig.services:
            return
        asks = self.rig.sink.at("/ask")
        self._unanswered += [each.json for each in asks[self._asks_heard :]]
        self._asks_heard = len(asks)
        due, self._unanswered = self._unanswered[:10], self._unanswered[10:]
        for ask in due:
            status = None
            with suppress(httpx.HTTPError):
                url = self.rig.urls["admin"] + urlsplit(ask["url"]).path
                status = (await self.rig.api.post(url, json={"ok": ask["id"] % DECLINED != 0})).status_code
            assert status != 500
            if status not in (200, 202, 404):
                self._unanswered.append(ask)

    async def fail_over(self):
        """The first time, the standby is promoted. After that it is only crashed."""
        if self.postgres is self.cluster.standby:
            await self.restart_postgres()
        else:
            await asyncio.to_thread(self.cluster.fail_over)
            self.postgres = self.cluster.standby
            self.done["standbys promoted"] += 1

    async def reorg_far(self):
        self.far.rpc("anvil_dropAllTransactions")
        self.far.reorg(self.dice.choice([1, 3, DEEPEST_REORG]))

    async def restart_functions(self):
        if self._functions:
            self._functions.kill()
        self._functions = self.rig.spawn("functions", port=self._functions_port)
