"""One drawn project on the stack: it lets rflow work, and shows the oracle whatever comes out."""

import json
import re

from rflow_engine.workflows import applying
from rflow_project.loading import load_project
from tests.integration.model import backend_checks, effect_checks, project_file, rest_checks
from tests.integration.model.chains import FINAL_DEPTH
from tests.integration.model.decisions import Decisions
from tests.integration.model.facts import Facts
from tests.integration.model.payments import SIGNATURES, Outcome, Payment, Place, payments_in, place_of
from tests.integration.model.rest_checks import UNFINISHED
from tests.integration.model.stack import token_of
from tests.integration.model.tags import UNIT, Subject, tags_in

BOTH = ("indexer", "executor")


class Sequence:
    def __init__(self, stack, project, dice):
        self.stack = stack
        self.project = project
        self.dice = dice
        self.chains = {name: stack.chains[name] for name in project.networks}
        self.facts = Facts(self.chains)
        self.decisions = Decisions()
        self.dropped = []  # others' transactions that a reorg has left out, each with its chain
        self.has_faults = False
        self.story = []
        self._flagged = None

    @property
    def now(self):
        return self.stack.journal.now

    def flow(self, number):
        return self.project.flows[number - 1]

    def tell(self, line):
        self.story.append(line)

    async def begin(self):
        await self.stack.reset()
        self.tell(json.dumps(await self.apply(self.project)))
        await self.stack.services.start()
        await self.work()

    async def apply(self, project):
        """The workflows as they are written. Raises ApplyRefused."""
        stack = self.stack
        document = project_file.document(project, stack.chains, stack.receiver.url)
        path = stack.folder / "rflow.yaml"
        path.write_text(json.dumps(document))
        file = load_project(path, stack.variables)
        plan = await stack.services.database.transact(applying.apply, file, actor="model")
        if plan.changes:
            self.decisions.audit.append("apply")
        self.project = project
        await stack.services.follow_revision()
        return document["workflows"]

    async def get(self, path, **query):
        reply = await self.stack.services.api.get(path, params=query)
        assert reply.status_code == 200, reply.text
        return reply.json()

    async def change(self, action, path, by="admin", has_rival=False, **fields):
        """The reply to a change that is planned and then applied by its plan's id, or None if it is refused."""
        api = self.stack.services.api
        headers = {"Authorization": f"Bearer {token_of(by)}"}
        fields["reason"] = "the model says so"
        planned = await api.post(path, json=fields, headers=headers)
        if planned.status_code == 409:
            self.tell(f"  {path} is refused: {planned.json()['detail']}")
            return None
        assert planned.status_code == 200, planned.text
        plan = planned.json()["plan"]
        applied = await api.post(
            path, json=fields | {"confirm": True, "plan_id": plan["id"]}, headers=headers
        )
        if has_rival and applied.status_code == 409:
            self.tell(f"  {path} loses its race: {applied.json()['detail']}")
            return None
        assert applied.status_code == 200, applied.text
        self.tell(f"  {plan['summary']} {plan['warnings']}")
        self.decisions.audit.append(action)
        return applied.json()

    async def show(self, lineage):
        return await self.get(f"runs/{lineage.run['id']}")

    async def is_flagged(self, lineage):
        if self._flagged is None:
            findings = (await self.get("doctor"))["findings"]
            self._flagged = {found["subject"] for found in findings if found["kind"] == "flagged_run"}
        return lineage.run["id"] in self._flagged

    async def pass_time(self, seconds):
        await self.stack.journal.pass_time(seconds)

    async def mine(self, chain, transactions=()):
        await self.pass_time(1)
        await chain.mine(self.now, transactions)

    async def mine_all(self, blocks=1):
        for _ in range(blocks):
            for chain in self.chains.values():
                await self.mine(chain)

    async def finalize(self):
        await self.mine_all(FINAL_DEPTH + 1)

    async def work(self, names=BOTH):
        """Lets these services do all that they can without another block."""
        services = self.stack.services
        services.nudge()
        await services.work(self.dice, names, self)
        await self.read_runs()
        await backend_checks.take_callbacks(self)
        if names == BOTH:
            await rest_checks.check_at_rest(self)

    async def go_on(self, blocks):
        """Works, and mines for as long as rflow has something in a pool or short of its confirmations."""
        await self.work()
        for _ in range(blocks):
            if not any(chain.pool or self._is_shallow(chain) for chain in self.chains.values()):
                return
            await self.mine_all()
            await self.work()

    def _is_shallow(self, chain):
        return chain.mined and chain.mined[-1].block > chain.head - self.project.confirmations

    async def after_turn(self, loop):
        for chain in self.chains.values():
            if loop.startswith("sends of") and loop.endswith(f" {chain.chain_id}"):
                for sent in await chain.read_pool():
                    self._note_payments(sent.place, sent.payments)
        main = self.chains["main"]
        while main.service.unread:
            to, value, data, *_, nonce = main.service.unread.pop(0)
            place = Place("main", main.safe.address, nonce)
            self._note_payments(place, payments_in(place, place.account, to, value, bytes.fromhex(data[2:])))
        if loop.startswith("sends of signatures"):
            await self._read_signatures()
        posts = self.stack.receiver.unread
        while posts:
            post = posts.pop(0)
            self.tell(f"    post {post.tag} acted={post.has_acted}")
            effect_checks.check_post(self, post)
            self.facts.posts[post.tag.payment].append(post)
            self.decisions.lineages[post.tag.subject].settled_since = None

    def _note_payments(self, place, payments):
        self.tell(f"    {place}: {[sent.tag for sent in payments] or 'a no-op'}")
        for sent in payments:
            assert sent.place == place or sent in self.facts.broadcast[sent.tag.payment], (
                f"never proposed: {sent}"
            )
            if sent not in self.facts.broadcast[sent.tag.payment]:
                effect_checks.check_transaction(self, sent)
                self.facts.broadcast[sent.tag.payment].append(sent)
                self.decisions.lineages[sent.tag.subject].settled_since = None

    async def _read_signatures(self):
        """No chain shows a signature, so these are as the API lists them."""
        for send in reversed((await self.get("sends", limit=500))["items"]):
            place = place_of(send)
            if place.account == SIGNATURES and place.nonce and place not in self.facts.signatures:
                (tag,) = tags_in(send["call"]["data"])
                sent = Payment(place, send["sender"], send["to"], tag.amount * UNIT, tag, None)
                if sent not in self.facts.broadcast[tag.payment]:
                    self._note_payments(place, [sent])
                if send["final"]:
                    self.facts.signatures[place] = Outcome(sent, 0, self.now, send["status"] == "confirmed")

    async def read_runs(self):
        self._flagged = None
        newest = {}
        for run in reversed((await self.get("runs", limit=500))["items"]):
            subject = subject_of(run)
            first = newest.setdefault(subject, run)
            assert first["lineage_id"] == run["lineage_id"], f"{subject} has a second run"
            self.decisions.lineages[subject].run_ids.add(run["id"])
            newest[subject] = run
        for subject, run in newest.items():
            self._note_run(subject, run)

    def _note_run(self, subject, run):
        lineage = self.decisions.lineages[subject]
        if run["status"] != lineage.status:
            self.tell(f"    {subject} is {run['status']} {(run['error'] and run['error']['message']) or ''}")
        lineage.run = run
        if run["status"] not in UNFINISHED and lineage.settled_since is None:
            lineage.settled_since = self.now
        if run["status"] == "completed" and not lineage.met_reorg:
            lineage.has_completed = True
            if self.facts.payments(subject) and lineage.steps_when_completed is None:
                steps = self.flow(subject.flow).steps
                lineage.steps_when_completed = {step.number for step in steps if not step.is_added}


def subject_of(run):
    flow, generation = map(int, re.match(r"w(\d)g(\d)", run["workflow"]).groups())
    trigger = run["trigger"]
    order = trigger.get("args") or trigger.get("input") or trigger["body"]
    lane = ["main", "far"].index(run["matrix"]["network"]) + 1 if run["matrix"] else 0
    return Subject(flow, generation, int(order["id"]), lane)
