"""`addresses add`, `remove`, `import` and `resume`."""

from dataclasses import dataclass

from rflow_admin.changes.base import Change, Context, Plan, as_refusals, wrong_state
from rflow_admin.changes.results import AddResult, RemoveResult
from rflow_admin.changes.targets import find_declared
from rflow_engine.sets import changing
from rflow_engine.sets.changing import Additions
from rflow_journal import address_sets, notify
from rflow_journal.address_sets import StoredSet
from rflow_journal.notify import Topic


@dataclass
class _SetChange(Change):
    set: str

    async def lock_set(self, cx: Context) -> StoredSet:
        find_declared(cx.project.address_sets, self.set, "address set")
        return await (address_sets.lock if cx.will_apply else address_sets.get)(cx.db, self.set)

    def warnings_for(self, cx: Context, additions: Additions) -> list[str]:
        policies = [
            name
            for name, signer in cx.project.signers.items()
            if signer.policy
            and self.set in (*(signer.policy.allow_to or ()), *(signer.policy.allow_recipients or ()))
        ]
        warnings = {
            f"this WIDENS the policy of {', '.join(policies)}": policies and additions.members,
            f"{additions.rekeyed:,} of them had another key. Unconfirmed transfers get the new one": additions.rekeyed,
            f"{additions.restored:,} of them had been removed, and are watched again": additions.restored,
            f"{len(additions.skipped):,} index(es) are passed over. They are watched, and a deposit to one is held "
            "until it has a key": additions.skipped,
        }
        return [warning for warning, applies in warnings.items() if applies]


@dataclass
class AddAddresses(_SetChange):
    action = "addresses.add"

    addresses: dict[str, str | None]  # with their keys
    resume: bool

    async def plan(self, cx: Context) -> Plan:
        stored = await self.lock_set(cx)
        with as_refusals():
            self._additions = await changing.plan_additions(cx.db, stored, self.addresses)
        self._resumes = self.resume and stored.path is not None and not stored.is_sealed
        count = len(self._additions.members)
        there = len(self.addresses) - count
        summary = f"add {count:,} address(es) to {self.set}" + (
            f". {there:,} are there already" if there else ""
        )
        warnings = self.warnings_for(cx, self._additions)
        if self._resumes:
            warnings.append(
                f"{self.set} derives again. An address that is missing here may go to A SECOND CUSTOMER"
            )
        return Plan(summary, warnings)

    async def apply(self, cx: Context) -> AddResult:
        await changing.write(cx.db, self.set, self._additions, resumes=self._resumes)
        await notify.send(cx.db, Topic.CURSORS)
        return {"added": len(self._additions.members), "skipped": len(self._additions.skipped)}


@dataclass
class RemoveAddresses(_SetChange):
    action = "addresses.remove"

    addresses: list[str]

    async def plan(self, cx: Context) -> Plan:
        stored = await self.lock_set(cx)
        self._watched = await changing.watched_among(cx.db, self.set, self.addresses)
        if not self._watched:
            raise wrong_state(f"{self.set} has none of these addresses")
        is_watched = any(self.set in each.trigger.watched_sets for each in cx.project.workflows.values())
        warnings = []
        if is_watched:
            warnings.append("their transfers are no longer heard, even those that only await confirmations")
        if stored.path:
            warnings.append("each stays its key's")
        return Plan(f"remove {len(self._watched):,} address(es) from {self.set}", warnings)

    async def apply(self, cx: Context) -> RemoveResult:
        await address_sets.remove(cx.db, self.set, self._watched)
        return {"removed": len(self._watched)}


@dataclass
class ResumeDeriving(_SetChange):
    action = "addresses.resume"

    next_index: int

    async def plan(self, cx: Context) -> Plan:
        stored = await self.lock_set(cx)
        if stored.path is None:
            raise wrong_state(f"{self.set} derives no addresses")
        if stored.is_sealed and stored.next_index == self.next_index:
            raise wrong_state(f"{self.set} goes on from index {self.next_index} already")
        with as_refusals():
            self._additions = await changing.plan_skipping(stored, self.next_index)
        warnings = self.warnings_for(cx, self._additions)
        warnings.append("if a higher index has been handed out, its address will go to A SECOND CUSTOMER")
        return Plan(f"have {self.set} derive from index {self.next_index} on", warnings)

    async def apply(self, cx: Context) -> AddResult:
        await changing.write(cx.db, self.set, self._additions, resumes=True)
        await notify.send(cx.db, Topic.CURSORS)
        return {"added": 0, "skipped": len(self._additions.skipped)}
