"""`addresses derive`. Every derivation moves its set's one counter, so those that arrive together commit together."""

import asyncio
from dataclasses import dataclass, field

from rflow_admin.changes.base import ChangeReply, ChangeRequest, PlanView, as_refusals
from rflow_admin.changes.results import DeriveResult
from rflow_admin.changes.targets import find_declared
from rflow_admin.problems import ApiError, Code
from rflow_admin.tokens import Actor
from rflow_chain.hexes import checksummed
from rflow_engine.sets import changing, standing
from rflow_engine.sets.changing import SetStopped
from rflow_engine.workflows import definitions
from rflow_journal import address_sets, audit, locks
from rflow_journal.address_sets import StoredSet
from rflow_journal.base import Connection
from rflow_journal.database import Database
from rflow_runtime.secrets import redact
from rflow_values import exact_json
from rflow_values.errors import shown

_ACTION = "addresses.derive"
_MOST_TOGETHER = 200


@dataclass
class _Derivation:
    actor: Actor
    key: str
    reason: str | None
    result: asyncio.Future[DeriveResult] = field(default_factory=asyncio.Future)


class Deriver:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[str, list[_Derivation]] = {}  # by set, for as long as a task serves it
        self._tasks: set[asyncio.Task[None]] = set()

    async def derive(self, actor: Actor, name: str, key: str, request: ChangeRequest) -> ChangeReply:
        """The key's address, or the plan. Asking again changes nothing, so the plan's id may be used again."""
        actor.require("starter")
        plan = PlanView(
            amounts=[],
            id=exact_json.digest([_ACTION, name, key]),
            summary=_summary(name, key),
            warnings=[],
            details={},
        )
        if not request.confirm:
            await self._database.transact(_ready_set, name, lock=False)
            return ChangeReply(applied=False, plan=plan, result=None)
        if request.plan_id not in (None, plan.id):
            raise ApiError(Code.PLAN_STALE, f"that plan is of another change. Now: {plan.summary}")
        derivation = _Derivation(actor, key, redact(request.reason))
        if name not in self._waiting:
            self._tasks.add(task := asyncio.create_task(self._serve(name)))
            task.add_done_callback(self._tasks.discard)
        self._waiting.setdefault(name, []).append(derivation)
        return ChangeReply(applied=True, plan=plan, result=dict(await derivation.result))

    async def _serve(self, name: str) -> None:
        while batch := self._waiting[name][:_MOST_TOGETHER]:
            del self._waiting[name][:_MOST_TOGETHER]
            try:
                results = await self._database.transact(_commit, name, batch)
            except Exception as error:
                for derivation in batch:
                    if not derivation.result.done():
                        derivation.result.set_exception(error)
                continue
            for derivation, result in zip(batch, results, strict=True):
                if not derivation.result.done():
                    derivation.result.set_result(result)
        del self._waiting[name]


def _summary(name: str, key: str) -> str:
    return f"give the key {shown(key)} its address in {name}"


async def _ready_set(db: Connection, name: str, *, lock: bool) -> StoredSet:
    await locks.keep_out_apply(db)
    declared = find_declared((await definitions.load(db)).project.address_sets, name, "address set")
    stored = await (address_sets.lock if lock else address_sets.get)(db, name)
    with as_refusals():
        if declared.derive is None:
            raise SetStopped(f"{name} derives no addresses. Add `derive: SIGNER` to it in the file")
        if standing.why_stopped(stored):
            raise SetStopped(standing.explain(stored))
    return stored


async def _commit(db: Connection, name: str, batch: list[_Derivation]) -> list[DeriveResult]:
    stored = await _ready_set(db, name, lock=True)
    found = await changing.derive(db, stored, [derivation.key for derivation in batch])
    unaudited = {key for key, derived in found.items() if derived.is_new}
    results = []
    changes = []
    for derivation in batch:
        member = found[derivation.key].member
        result = DeriveResult(
            address=checksummed(member.address),
            key=derivation.key,
            path=f"{stored.path}/{member.index}",
            created=derivation.key in unaudited,
        )
        results.append(result)
        if result["created"]:
            unaudited.remove(derivation.key)
            who = {
                "actor": derivation.actor.name,
                "reason": derivation.reason,
                "action": _ACTION,
                "target": name,
            }
            args = {"set": name, "key": derivation.key, "address": result["address"], "path": result["path"]}
            changes.append({**who, "args": args, "summary": _summary(name, derivation.key)})
    await audit.record_changes(db, changes)
    return results
