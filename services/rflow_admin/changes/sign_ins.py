"""`sign-ins end`."""

from dataclasses import dataclass

from rflow_admin.changes.base import Change, Context, Plan, wrong_state
from rflow_journal import sign_ins


@dataclass
class EndSignIns(Change):
    action = "sign-ins.end"

    actor: str

    async def plan(self, cx: Context) -> Plan:
        self._found = await sign_ins.live_of(cx.db, self.actor)
        if not self._found:
            raise wrong_state(f"{self.actor} is not signed in")
        way_back = (
            "their provider and config.oidc.roles let them"
            if self._found[0].issuer
            else "its value is unchanged"
        )
        return Plan(
            f"end {len(self._found)} sign-in(s) of {self._found[0].actor}",
            [f"they can sign in again, as long as {way_back}"],
            essence="all",
        )

    async def apply(self, cx: Context) -> dict[str, int]:
        await sign_ins.end(cx.db, [each.id for each in self._found])
        return {"ended": len(self._found)}
