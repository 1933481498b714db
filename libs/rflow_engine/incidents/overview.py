"""What the journal knows of each network and signer. `status`, the monitor and the metrics all show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from rflow_journal import accounts, cursors, open_sends, presence, signer_problems, workflows
from rflow_journal.base import Connection, now
from rflow_journal.documents import BackfillProgress
from rflow_journal.open_sends import SendsInFlight
from rflow_journal.sends import Send
from rflow_project.models.project import Project

AT_THE_CEILING = "the fee is at its ceiling: raise gas.max_fee"
AT_THE_FEE_CAP = (
    "the fee is at the cap that the node puts on one transaction: use an endpoint with a higher one"
)
NO_RECEIPT = "its nonce is used, and no endpoint has the receipt. Add an archive node to the network's rpc"
NEEDS_MENDING = "it is held up: "  # before what a proposal waits for, if that is not simply its owners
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
    awaits_key: bool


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
    groups = await open_sends.in_flight(db)
    for account in known.values():
        freezes |= {
            name: account.frozen
            for name in addresses
            if account.frozen and addresses[name] == account.address
        }
        for name, derived_set in project.derived_sets.items():
            if account.frozen and account.derived_by == derived_set:
                freezes.setdefault(name, f"only for {account.address}: {account.frozen}")
    for name, signer in project.signers.items():
        address = addresses.get(name)
        reasons = [freezes.get(member) for member in signer.pool or [name]]
        for network in project.networks_of_signer(name):
            chain_id = project.networks[network].chain_id
            own = known.get((chain_id, address or ""))
            balance = own.balance if own else None
            flying = [
                group
                for group in groups
                if group.chain_id == chain_id
                and not group.is_carrier
                and _is_of(group, name, address, project)
            ]
            found.append(
                SignerFacts(
                    name,
                    network,
                    address,
                    balance,
                    low_balance=balance is not None and balance < (signer.min_balance or 0),
                    next_nonce=own.next_nonce if own else None,
                    in_flight=sum(group.count for group in flying),
                    in_flight_since=min((group.since for group in flying if group.since), default=None),
                    frozen=reasons[0] if all(reasons) else None,
                    awaits_key=name in project.keys and address is None,
                )
            )
    return found


def _is_of(group: SendsInFlight, name: str, address: str | None, project: Project) -> bool:
    """Whether these payments are the signer's own, or ones that its key makes for a pool or a Safe."""
    named = project.signers.get(group.signer)
    is_for_another = named is None or bool(named.keys)
    return group.signer == name or (is_for_another and name in project.keys and group.sender == address)


async def setup_problems(db: Connection, project: Project) -> list[tuple[str, str, str]]:
    """Each signer and network with what keeps a Safe or a batch from working as the file has it."""
    found = [
        (problems.name, network, message)
        for problems in await signer_problems.list_all(db)
        if problems.name in project.signers and (network := project.network_name(problems.chain_id))
        for message in problems.messages
    ]
    for proposal in await open_sends.proposals(db):
        if (why := proposal.waiting_for or "").startswith(NEEDS_MENDING) or why == NO_RECEIPT:
            found.append(
                (proposal.signer, proposal.network, f"its proposal at nonce {proposal.nonce}: {why}")
            )
    return found


async def stuck_sends(db: Connection, project: Project) -> list[Send]:
    """The lowest unmined send of each account, if repricing has had its chance or can go no further."""
    moment = await now(db)
    stuck = []
    for send in await open_sends.lowest_unmined(db):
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
