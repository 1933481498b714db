"""`signers freeze` and `signers unfreeze`."""

from dataclasses import dataclass

from rflow_admin.changes.base import Change, Context, Plan, wrong_state
from rflow_admin.changes.results import FreezeResult, UnfreezeResult
from rflow_admin.changes.targets import find_declared
from rflow_admin.queues import Queue
from rflow_journal import accounts, notify, sends
from rflow_journal.notify import Topic


@dataclass
class Freeze(Change):
    action = "signers.freeze"
    queue = Queue.STOP

    name: str
    cancel_pending: bool

    async def plan(self, cx: Context) -> Plan:
        find_declared(cx.project.signers, self.name, "signer")
        self._address = (await accounts.signer_addresses(cx.db)).get(self.name)
        if cx.will_apply:
            await accounts.wait_out_signing(cx.db, self._address)
            await sends.notice_first_nonces(cx.db, self.name)
        in_flight = await sends.count_uncancelled(cx.db, self.name, self._address)
        if self.name in await accounts.frozen_names(cx.db) and not (self.cancel_pending and in_flight):
            raise wrong_state(f"signer {self.name} is already frozen")
        warning = (
            "each is raced with a no-op, and whichever is mined decides its run"
            if self.cancel_pending
            else "they may still be mined. --cancel-pending races them with no-ops"
        )
        warnings = [f"{in_flight} send(s) are in flight: {warning}"] if in_flight else []
        # An emergency stop must not go stale because the signer is busy.
        return Plan(
            f"freeze signer {self.name}: it takes no new nonce and bumps no fee", warnings, essence="freeze"
        )

    async def apply(self, cx: Context) -> FreezeResult:
        await accounts.freeze(
            cx.db, self.name, f"by {cx.actor.name}" + (f": {cx.reason}" if cx.reason else "")
        )
        cancelling = await sends.cancel_pending(cx.db, self.name, self._address) if self.cancel_pending else 0
        await notify.send(cx.db, Topic.SENDS)
        return {"frozen": True, "cancelling": cancelling}


@dataclass
class Unfreeze(Change):
    action = "signers.unfreeze"

    name: str

    async def plan(self, cx: Context) -> Plan:
        find_declared(cx.project.signers, self.name, "signer")
        addresses = await accounts.signer_addresses(cx.db)
        self._address = addresses.get(self.name)
        causes = [
            account.frozen
            for account in await accounts.list_all(cx.db)
            if account.address == self._address and account.frozen
        ]
        if not causes and self.name not in await accounts.freezes(cx.db):
            raise wrong_state(f"signer {self.name} is not frozen")
        warnings = [
            f"{cause}. If the database was restored from a backup, waiting runs may have been paid already, "
            "and would be PAID AGAIN: close those first"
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

    async def apply(self, cx: Context) -> UnfreezeResult:
        await accounts.unfreeze(cx.db, self.name, self._address)
        await notify.send(cx.db, Topic.SENDS)
        return {"frozen": False}
