"""Opening and closing balances, where the node has that state."""

from collections.abc import Sequence

from rflow_chain.errors import NodeError
from rflow_chain.hexes import to_bytes, to_hex
from rflow_chain.node import Node
from rflow_chain.rpc.endpoint import Request
from rflow_chain.tokens import BALANCE_OF
from rflow_executor.books import periods
from rflow_executor.books.findings import new_report
from rflow_executor.books.periods import Stretch, Subjects
from rflow_executor.books.progress import JobContext
from rflow_journal import tokens
from rflow_journal.job_documents import BooksReport, Holding, ReadRange
from rflow_journal.ledger import NATIVE

Pair = tuple[str, str]  # an account and a token


async def balances_at(node: Node, pairs: Sequence[Pair], block: int) -> dict[Pair, int | None]:
    """None is what the node could not show. A token that is not deployed yet holds nothing."""
    requests: list[Request] = [
        ("eth_getBalance", [account, hex(block)])
        if token == NATIVE
        else ("eth_call", [{"to": token, "data": to_hex(BALANCE_OF.encode_call([account]))}, hex(block)])
        for account, token in pairs
    ]
    found: dict[Pair, int | None] = {}
    for pair, reply in zip(pairs, await node.rpc.each(requests), strict=True):
        if isinstance(reply, NodeError):
            found[pair] = None
        elif pair[1] == NATIVE:
            found[pair] = node.parse(lambda text: int(text, 16), reply)
        else:
            found[pair] = int.from_bytes(node.parse(to_bytes, reply)[:32])
    return found


async def holdings_of(stretch: Stretch, subjects: Subjects, pairs: Sequence[Pair]) -> list[Holding]:
    opening = await balances_at(stretch.node, pairs, min(stretch.first - 1, stretch.last))
    closing = await balances_at(stretch.node, pairs, stretch.last)
    return [
        Holding(
            chain_id=stretch.chain_id,
            network=stretch.network,
            signer=subjects.signers[account],
            account=account,
            token=token,
            opening=opening[account, token],
            closing=closing[account, token],
        )
        for account, token in pairs
    ]


async def range_of(stretch: Stretch) -> ReadRange:
    return ReadRange(
        network=stretch.network,
        chain_id=stretch.chain_id,
        from_block=stretch.first,
        to_block=stretch.last,
        block_hash=(await stretch.node.header(max(stretch.last, 0))).hash,
        nonces={},
    )


async def read_balances(context: JobContext) -> BooksReport:
    report = new_report()
    period = context.job.request
    for network in periods.networks_of(context.project, period):
        stretch = await periods.stretch_of(context, network, period)
        if stretch.last < 0:  # the chain had not begun
            continue
        subjects = await context.database.transact(
            periods.subjects_of, context.project, stretch, period["signer"]
        )
        pairs = [
            (account, token)
            for account in subjects.signers
            for token in (
                NATIVE,
                *sorted(subjects.contracts if account in subjects.named else subjects.tokens),
            )
        ]
        held = [
            each
            for each in await holdings_of(stretch, subjects, pairs)
            if each["token"] in (NATIVE, *subjects.tokens) or each["opening"] or each["closing"]
        ]
        met = {(stretch.chain_id, each["token"]) for each in held if each["token"] != NATIVE}
        await context.database.transact(tokens.note, met)
        report["ranges"].append(await range_of(stretch))
        report["holdings"] += held
    return report
