"""Books what `transfer` triggers hear, if it reaches an account of ours."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from rflow_chain.activity.records import COIN
from rflow_chain.records import Log
from rflow_engine.ledger import accounts
from rflow_engine.triggers.firings import Firing
from rflow_journal import ledger
from rflow_journal.base import Connection
from rflow_journal.ledger import NATIVE, NewLine
from rflow_journal.statuses import LineKind
from rflow_project.models.project import Project

Deposit = tuple[str, Log, Firing]  # with the workflow that heard it


async def recipients(db: Connection, project: Project, heard: Sequence[Deposit]) -> dict[str, str]:
    """The signer of each recipient that is ours."""
    addresses = {firing.trigger["to"] for _, _, firing in heard}
    return await accounts.named(db) | await accounts.derived_among(db, project, addresses)


async def book(
    db: Connection,
    chain_id: int,
    heard: Sequence[Deposit],
    signers: Mapping[str, str],
    times: Mapping[int, datetime],
) -> None:
    """Money has come in whatever `where` makes of it, so this goes by no run."""
    lines = []
    for workflow, log, firing in heard:
        trigger = firing.trigger
        is_coin = log.topics[0] == COIN
        lines.append(
            NewLine(
                time=times[log.block_number],
                chain_id=chain_id,
                network=trigger["network"],
                tx_hash=log.tx_hash,
                block_number=log.block_number,
                block_hash=log.block_hash,
                signer=signers[trigger["to"]],
                account=trigger["to"],
                kind=LineKind.RECEIPT,
                token=NATIVE if is_coin else log.address,
                amount=trigger["amount"],
                counterparty=trigger["from"],
                identity=(is_coin and firing.twin) or firing.identity,
                heard_by=workflow,
                heard_as=firing.identity,
            )
        )
    await ledger.add(db, lines)
