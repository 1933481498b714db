"""Races what a key has pending with no-ops. Its bids are unknown, so ours is doubled until it is taken."""

from rflow_chain.errors import Meaning
from rflow_chain.fees import Bid, default_ceiling, opening_bid
from rflow_chain.gas import with_margin
from rflow_chain.records import Call
from rflow_chain.signers.base import Unsigned
from rflow_executor.books.recovery import keys
from rflow_executor.books.recovery.ground import Ground
from rflow_journal.job_documents import ScannedAccount


async def race(ground: Ground, account: ScannedAccount) -> None:
    """A no-op has no run, and so no send. The next scan finds and books whichever transaction was mined."""
    node = ground.node
    address = account["address"]
    gas = ground.network.gas
    key = await ground.context.effects.keys.load(ground.context.project, account["signer"])
    call = Call(address, address, 0, b"")
    gas_limit = with_margin(await node.estimate_gas(call, ground.head.number), ground.head.gas_limit)
    market = await node.market(ground.head)
    ceiling = 2 * (gas.max_fee or default_ceiling(market, gas.min_tip))
    mined = await node.transaction_count(address, ground.head.number)
    end = max(await node.transaction_count(address, "pending"), account["next_nonce"] + account["pending"])
    for nonce in await keys.pending_nonces(ground, account, end):
        price = max(opening_bid(market, gas.min_tip, None).max_fee, 1)
        while nonce >= mined and price < ceiling:
            price = min(2 * price, ceiling)
            bid = Bid(price, None if market.base_fee is None else price)
            signed = await key.sign(Unsigned(account["chain_id"], nonce, call, gas_limit, bid))
            (rejection,) = await node.broadcast([signed.raw], [])
            if rejection is None or rejection.meaning != Meaning.UNDERPRICED:
                break
