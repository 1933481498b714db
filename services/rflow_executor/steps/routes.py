"""Where a payment is queued, by the kind of signer that its step names."""

from dataclasses import dataclass

from rflow_engine.lineages import step_keys
from rflow_executor.runner.attempt import Attempt
from rflow_journal.documents import PoolChoice
from rflow_journal.statuses import Carriage
from rflow_values.errors import declared


@dataclass(frozen=True, slots=True)
class Route:
    sender: str
    payer: str | None = None
    carriage: Carriage | None = None
    pool: PoolChoice | None = None


def caller(attempt: Attempt, name: str) -> str:
    """Who makes the call, as an approver is told. A yes for a pool holds whichever member pays."""
    names = declared(attempt.project.signers, name, "signer").pool or [name]
    return " or ".join(attempt.effects.address_of(attempt.project, each) for each in names)


def route_for(attempt: Attempt, name: str) -> Route:
    signer = attempt.project.signers[name]
    keys = {attempt.effects.address_of(attempt.project, each): each for each in signer.keys or [name]}
    first = next(iter(keys))
    if safe := signer.safe:
        return (
            Route(first, safe.address, Carriage.MODULE)
            if safe.module
            else Route(safe.address, safe.address, Carriage.PROPOSAL)
        )
    if not signer.pool:
        return Route(first)
    # An item keeps to the member that served it before, so that its compensation comes from where it was paid.
    known = attempt.records.sends.members
    earlier = (known.get((name, item)) for item in (step_keys.item_of(attempt.key), None))
    kept = next((member for member in earlier if member in keys), None)
    return Route(
        kept or first,
        pool=PoolChoice(members=keys, is_settled=kept is not None, passed_over=[], waits_for=None),
    )
