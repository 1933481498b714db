"""Where a payment is queued, by the kind of signer that its step names."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from rflow_engine.lineages import step_keys
from rflow_executor.effects.base import StepEffects
from rflow_executor.runner.attempt import Attempt
from rflow_journal.documents import PoolChoice
from rflow_journal.sends import SendOptions
from rflow_journal.statuses import Carriage
from rflow_project.models.project import Project
from rflow_values.errors import BadValue, RflowError, declared


@dataclass(frozen=True, slots=True)
class Route:
    sender: str
    payer: str | None = None
    carriage: Carriage | None = None
    pool: PoolChoice | None = None

    @property
    def options(self) -> SendOptions:
        return SendOptions(sender=self.sender, payer=self.payer, carriage=self.carriage, pool=self.pool)


def caller(effects: StepEffects, project: Project, name: str) -> str:
    """Who makes the call, as an approver is told. A yes for a pool holds whichever member pays."""
    if declared(project.signers, name, "signer").pool:
        return " or ".join(_members(effects, project, name))
    return effects.address_of(project, name)


def fresh_route(effects: StepEffects, project: Project, name: str) -> Route:
    """The route of a payment that any member of a pool may make."""
    signer = declared(project.signers, name, "signer")
    if safe := signer.safe:
        key = effects.address_of(project, safe.key)
        if safe.address in effects.lookups.key_addresses():
            raise BadValue(f"signers.{name}.safe.address is that of a key. Give the Safe's own address.")
        return (
            Route(key, safe.address, Carriage.MODULE)
            if safe.module
            else Route(safe.address, safe.address, Carriage.PROPOSAL)
        )
    if not signer.pool:
        return Route(effects.address_of(project, name))
    members = _members(effects, project, name)
    return Route(
        next(iter(members)),
        pool=PoolChoice(members=members, is_settled=False, passed_over=[], waits_for=None),
    )


def route_for(attempt: Attempt, name: str) -> Route:
    """The route of a step's payment. A lineage keeps to one member of a pool."""
    route = fresh_route(attempt.effects, attempt.project, name)
    if route.pool is None or not (kept := _member_that_paid(attempt, name, route.pool["members"])):
        return route
    members = route.pool["members"]
    if kept not in members:
        members[kept] = _name_of(attempt, kept, name)
    return replace(route, sender=kept, pool=route.pool | {"is_settled": True})


def _reached(
    effects: StepEffects, project: Project, names: Iterable[str]
) -> tuple[dict[str, str], RflowError | None]:
    """The names of those of these keys that can be reached, by address, and what is wrong with another."""
    found = {}
    failure = None
    for name in names:
        try:
            found[effects.address_of(project, name)] = name
        except RflowError as error:
            failure = error
    return found, failure


def _members(effects: StepEffects, project: Project, pool: str) -> dict[str, str]:
    """The members that can sign, by address. A pool is there to go on when one cannot."""
    found, failure = _reached(effects, project, project.signers[pool].keys)
    if failure and not found:
        raise failure
    return found


def _member_that_paid(attempt: Attempt, pool: str, members: Collection[str]) -> str | None:
    """The address that served the item or the lineage before, so that a compensation comes from where it was paid."""
    known = attempt.records.sends.members
    for item in (step_keys.item_of(attempt.key), None):
        for address, name in known.get(item, {}).items():
            if name == pool or (name not in attempt.project.signers and address in members):
                return address
    return None


def _name_of(attempt: Attempt, address: str, pool: str) -> str:
    """The signer of a member that has left its pool since it paid."""
    found, failure = _reached(attempt.effects, attempt.project, attempt.project.keys)
    if address not in found:
        raise failure or BadValue(
            f"{address} has paid for this run as a member of {pool}. Declare its key again."
        )
    return found[address]
