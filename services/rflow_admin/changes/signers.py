"""`signers freeze` and `signers unfreeze`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rflow_admin.changes.base import Change, Context, Plan, wrong_state
from rflow_admin.changes.results import FreezeResult, UnfreezeResult
from rflow_admin.changes.targets import find_declared
from rflow_admin.queues import Queue
from rflow_engine.restoring import is_for_restore, is_from_before
from rflow_engine.sends import freezes
from rflow_engine.sends.proposals import OWNERS_CAN_EXECUTE
from rflow_journal import account_sends, accounts, held_work, notify, open_sends
from rflow_journal.documents import DecodedCall
from rflow_journal.notify import Topic
from rflow_journal.statuses import Carriage


@dataclass
class Freeze(Change):
    action = "signers.freeze"
    queue = Queue.STOP

    name: str
    cancel_pending: bool

    async def plan(self, cx: Context) -> Plan:
        signer = find_declared(cx.project.signers, self.name, "signer")
        published = await accounts.signer_addresses(cx.db)
        self._names = signer.pool or [self.name]
        self._addresses = [published[name] for name in self._names if name in published]
        # What a key does for a Safe stops with it. A pool has other keys.
        acting = [name for name, safe in cx.project.safes.items() if safe.key in self._names]
        self._signers = [self.name, *self._names, *acting]
        if cx.will_apply:
            is_one_account = signer.source and self._addresses and not acting
            await accounts.wait_out_signing(cx.db, self._addresses[0] if is_one_account else None)
            await account_sends.notice_first_nonces(cx.db, self._signers)
        in_flight = await open_sends.count_uncancelled(cx.db, self._signers, self._addresses)
        frozen = await accounts.frozen_names(cx.db)
        is_only_with_pool = not signer.why_no_address and self.name in await accounts.pools_of_freezes(cx.db)
        if (
            frozen.keys() >= {self.name, *self._names}
            and not is_only_with_pool
            and not (self.cancel_pending and in_flight)
        ):
            raise wrong_state(f"signer {self.name} is already frozen")
        members = f", with its members {', '.join(signer.pool)}" if signer.pool else ""
        summary = f"freeze signer {self.name}{members}: it takes no new nonce and bumps no fee"
        # An emergency stop must not go stale because the signer is busy.
        return Plan(summary, self._warnings(in_flight), essence="freeze")

    def _warnings(self, in_flight: Counter[Carriage | None]) -> list[str]:
        proposed = in_flight.pop(Carriage.PROPOSAL, 0)
        for_sends = "they may still be mined. --cancel-pending races them with no-ops"
        for_proposals = "them. --cancel-pending proposes rejections"
        if self.cancel_pending:
            for_sends = "each is raced with a no-op, and whichever is mined decides its run"
            for_proposals = "them, until the rejections that this proposes are executed"
        warnings = {
            f"{in_flight.total()} send(s) are in flight: {for_sends}": in_flight.total(),
            f"{proposed} payment(s) are proposed, and {OWNERS_CAN_EXECUTE} {for_proposals}": proposed,
        }
        return [warning for warning, count in warnings.items() if count]

    async def apply(self, cx: Context) -> FreezeResult:
        reason = f"by {cx.actor.name}" + (f": {cx.reason}" if cx.reason else "")
        await freezes.freeze(cx.db, cx.project, self.name, reason)
        cancelling = 0
        if self.cancel_pending:
            cancelling = await open_sends.cancel_pending(cx.db, self._signers, self._addresses)
        await notify.send(cx.db, Topic.SENDS)
        return {"frozen": True, "cancelling": cancelling}


@dataclass
class Unfreeze(Change):
    action = "signers.unfreeze"

    name: str

    async def plan(self, cx: Context) -> Plan:
        signer = find_declared(cx.project.signers, self.name, "signer")
        addresses = await accounts.signer_addresses(cx.db)
        if signer.pool:
            return await self._plan_for_pool(cx, signer.pool, addresses)
        self._address = addresses.get(self.name)
        self._lifted = {self.name: self._address}
        derived_set = cx.project.derived_sets.get(self.name, "")
        own = [
            account
            for account in await accounts.list_all(cx.db)
            if account.frozen and (account.derived_by == derived_set or account.address == self._address)
        ]
        causes = [account.frozen for account in own]
        why = (await accounts.freezes(cx.db)).get(self.name)
        if not causes and why is None:
            raise wrong_state(f"signer {self.name} is not frozen")
        if why and (is_for_restore(why) or is_from_before(why)):
            causes.append(why)
        warnings = [
            f"{cause}. If the database was restored from a backup, waiting runs may have been paid already, "
            f"and would be PAID AGAIN: use `signers recover {self.name}` instead"
            for cause in causes
        ]
        frozen = await accounts.frozen_names(cx.db)
        aliases = [name for name in frozen if name in addresses and addresses[name] == self._address]
        aliases = [name for name in aliases if name != self.name]
        if aliases and not causes and self.name not in frozen:
            raise wrong_state(
                f"the key of {self.name} was frozen as {', '.join(aliases)}. Unfreeze it by that name."
            )
        if aliases:
            return Plan(
                f"unfreeze signer {self.name}: its key stays frozen as {', '.join(aliases)}", warnings
            )
        return Plan(f"unfreeze signer {self.name}: its waiting sends go ahead", warnings)

    async def _plan_for_pool(self, cx: Context, members: list[str], addresses: dict[str, str]) -> Plan:
        """The plan that lifts only the pool's own freeze. A member may have been frozen for a leaked key."""
        frozen_with = await accounts.pools_of_freezes(cx.db)
        with_unknown_nonce = {account.address for account in await accounts.list_all(cx.db) if account.frozen}
        rivals = {name: each for name, each in cx.project.signers.items() if name != self.name and each.pool}
        held = {member: name for name in rivals.keys() & frozen_with for member in rivals[name].keys}
        self._lifted = {
            name: addresses.get(name)
            for name in members
            if name in frozen_with and name not in held and addresses.get(name) not in with_unknown_nonce
        }
        reasons = await accounts.freezes(cx.db)
        others = [
            name
            for name in members
            if name not in {*self._lifted, *held}
            and (name in reasons or addresses.get(name) in with_unknown_nonce)
        ]
        by_name = f"{', '.join(others)} must be unfrozen by name"
        if self.name not in frozen_with:
            raise wrong_state(
                f"pool {self.name} is not frozen as a whole" + (f". {by_name}" if others else "")
            )
        going = f": the waiting sends of {', '.join(self._lifted)} go ahead" if self._lifted else ""
        warnings = [f"{name} stays frozen with the pool {held[name]}" for name in members if name in held]
        self._lifted[self.name] = None
        return Plan(f"unfreeze signer {self.name}{going}", [by_name] * bool(others) + warnings)

    async def calls_concerned(self, cx: Context) -> Mapping[str, Sequence[DecodedCall]]:
        # A key's waiting sends include those of the pools and the Safes that it acts for.
        served = [
            name for name, signer in cx.project.signers.items() if self._lifted.keys() & set(signer.keys)
        ]
        return {"this may let go": await held_work.queued_calls(cx.db, signers=[*self._lifted, *served])}

    async def apply(self, cx: Context) -> UnfreezeResult:
        for name, address in self._lifted.items():
            await freezes.unfreeze(cx.db, cx.project, name, address)
        await notify.send(cx.db, Topic.SENDS)
        return {"frozen": False}
