"""What the journal knows of each network and signer. `status`, the monitor and the metrics all show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from rflow_journal import accounts, cursors, presence, sends, workflows
from rflow_journal.base import Connection, now
from rflow_journal.documents import BackfillProgress
from rflow_journal.sends import Send
from rflow_project.models.project import Project

AT_THE_CEILING = "the fee is at its ceiling: raise gas.max_fee"
AT_THE_FEE_CAP = (
    "the fee is at the cap that the node puts on one transaction: use an endpoint with a higher one"
)
NO_RECEIPT = "its nonce is used, and no endpoint has the receipt. Add an archive node to the network's rpc"
_BUMPS_BEFORE_STUCK = 10


@dataclass(frozen=True)
class NetworkFacts:
    name: str
    chain_id: int
    lag: int | None = None
    head: int | None = None
    error: str | None = None
    halted: str | None = None
    backfill: BackfillProgress | None = None
    seen_at: datetime | None = None
    throttled_by: Sequence[str] = ()  # the labels of endpoints that have limited our rate in the last minute


@dataclass(frozen=True)
class SignerFacts:
    name: str
    network: str
    address: str | None
    balance: int | None
    low_balance: bool
    next_nonce: int | None
    in_flight: int
    in_flight_since: datetime | None
    frozen: str | None


async def moving_cursors(db: Connection) -> list[cursors.Cursor]:
    """The cursors that an indexer should be advancing."""
    paused = {state.name for state in await workflows.list_all(db) if workflows.paused_by(state)}
    return [
        cursor
        for cursor in await cursors.list_all(db)
        if cursor.active and cursor.workflow_name not in paused
    ]


async def networks(db: Connection, project: Project) -> list[NetworkFacts]:
    """What is known of each declared network."""
    views = await presence.networks(db)
    moving = await moving_cursors(db)
    uses = [use for beat in await presence.alive(db) for use in beat.endpoints or () if use["is_throttled"]]
    found = []
    for name, network in project.networks.items():
        throttled_by = sorted({use["label"] for use in uses if use["chain_id"] == network.chain_id})
        if (view := views.get(network.chain_id)) is None:
            found.append(NetworkFacts(name, network.chain_id, throttled_by=throttled_by))
            continue
        blocks = [c.block for c in moving if c.chain_id == network.chain_id and c.block is not None]
        lag = None if view.confirmed is None else max(view.confirmed - min(blocks, default=view.confirmed), 0)
        found.append(
            NetworkFacts(
                name,
                network.chain_id,
                lag,
                view.head,
                view.error,
                view.halted,
                view.backfill if lag else None,
                view.seen_at,
                throttled_by,
            )
        )
    return found


async def signers(db: Connection, project: Project) -> list[SignerFacts]:
    """What is known of each signer, on each network that it sends on."""
    addresses = await accounts.signer_addresses(db)
    freezes = await accounts.freezes(db)
    found = []
    known = {(account.chain_id, account.address): account for account in await accounts.list_all(db)}
    in_flight = {
        (group.signer, group.chain_id): (group.count, group.since) for group in await sends.in_flight(db)
    }
    for name, signer in project.signers.items():
        for network in project.networks_of_signer(name):
            chain_id = project.networks[network].chain_id
            account = known.get((chain_id, addresses.get(name, "")))
            balance, next_nonce = (account.balance, account.next_nonce) if account else (None, None)
            frozen = next(
                (
                    other.frozen
                    for other in known.values()
                    if other.frozen and other.address == addresses.get(name)
                ),
                None,
            )
            is_low = balance is not None and balance < (signer.min_balance or 0)
            count, since = in_flight.get((name, chain_id), (0, None))
            found.append(
                SignerFacts(
                    name,
                    network,
                    addresses.get(name),
                    balance,
                    is_low,
                    next_nonce,
                    count,
                    since,
                    frozen or freezes.get(name),
                )
            )
    return found


async def stuck_sends(db: Connection, project: Project) -> list[Send]:
    """The lowest unmined send of each account, if repricing has had its chance or can go no further."""
    moment = await now(db)
    stuck = []
    for send in await sends.lowest_unmined(db):
        if (name := project.network_name(send.chain_id)) and send.nonce_taken_at:
            bumps = 1 if send.waiting_for in (AT_THE_CEILING, AT_THE_FEE_CAP) else _BUMPS_BEFORE_STUCK
            is_overdue = moment - send.nonce_taken_at > project.networks[name].gas.bump_after * bumps
            if is_overdue or send.waiting_for == NO_RECEIPT:
                stuck.append(send)
    return stuck


def why_stuck(send: Send) -> str:
    """One line that says which nonce is stuck, and why."""
    since = f" that reaches back to block {send.nonce_block}" if send.waiting_for == NO_RECEIPT else ""
    return (
        f"nonce {send.nonce} of {send.signer} on {send.network} is stuck: "
        f"{send.waiting_for or 'it is not being mined'}{since}"
    )
