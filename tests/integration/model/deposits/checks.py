"""What deposits and sweeps must keep to, by the chain and the receiver of credits."""

from collections import Counter

from tests.integration.model.chains import Signed
from tests.integration.model.rest_checks import UNFINISHED
from tests.support.deposits import COIN, COLD

_TRANSFER = "Transfer(address,address,uint256)"


async def check_transaction(desk, sent):
    """Checks each transaction as it leaves rflow."""
    chain = desk.chain
    tx = await chain.rpc("eth_getTransactionByHash", sent.hash)
    sender, to, data = sent.place.account, tx["to"].lower(), tx["input"]
    amount = int(tx["value"], 16) or int(data[74:] or "0", 16)
    desk.tell(
        f"    {sender[:6]} at nonce {sent.place.nonce}: {amount} to {to[:6]}, for {int(tx['maxFeePerGas'], 16)}"
    )
    if to == sender.lower():
        return
    token = "Token" if to == chain.addresses["Jar"].lower() else "native"
    is_new = sent.place not in desk.broadcast
    earlier = desk.broadcast.setdefault(sent.place, (token, amount))
    assert token == earlier[0] and amount <= earlier[1], "a nonce is used for something else"
    if sender not in desk.keys:
        assert to in map(str.lower, desk.keys) and data == "0x" + b"rflow:gas".hex(), (
            "gas money goes elsewhere"
        )
        assert amount < COIN // 100, "it is more than gas money"
    else:
        assert COLD[2:].lower() in (to if token == "native" else data), "a sweep goes elsewhere"
    for stop, taken in desk.stops.items():
        applies = stop == "pause" or stop == "deposits" or (stop == "desk" and sender not in desk.keys)
        assert not (applies and is_new) or (sender, sent.place.nonce) in taken, (
            f"a nonce is taken despite: {stop}"
        )
    if is_new and sender in desk.keys and not desk.has_reorged:
        confirmed = await desk.balance(sender, token, hex(chain.head - desk.confirmations))
        assert amount <= confirmed, "it moves what is not at confirmation depth"
        assert sent.place.nonce == int(await chain.rpc("eth_getTransactionCount", sender, "latest"), 16), (
            "out of turn"
        )


async def check_at_end(desk):
    """Checks a sequence whose blocks are final, and in which nothing is held up any more."""
    chain = desk.chain
    standing = {
        each.amount: each
        for each in desk.deposits
        if any(mined.transaction == each.call for mined in chain.mined)
    }
    runs = {int(run["trigger"]["amount"]): await desk.get(f"runs/{run['id']}") for run in await desk.runs()}
    assert len(runs) == len(await desk.runs()), "a deposit has a second run"
    assert standing.keys() <= runs.keys() <= {each.amount for each in desk.deposits}, (
        "a run is missing, or is for nothing"
    )
    booked = {key: int(body["amount"]) for key, body in desk.stack.receiver.credits}
    assert set(Counter(booked.values()).values()) <= {1}, "a deposit is credited twice"
    for _, body in desk.stack.receiver.credits:
        assert body["address_key"] == desk.keys[body["to"]], "a deposit is credited to another customer"

    moved = await _sweeps(desk)
    for amount, run in runs.items():
        assert not run["error"] or run["error"]["kind"] != "internal", run["error"]
        assert run["status"] not in UNFINISHED or run["flags"], f"the run of {amount} never ends: {run}"
        step = next((step for step in run["steps"] if step["id"] == "sweep"), None)
        own = [each for each in (step or {}).get("transactions", ()) if each["tx_hash"] in moved]
        assert len(own) <= 1, f"the run of {amount} has swept twice"
        assert amount in standing or not own or run["flags"], (
            f"the run of {amount} swept for no cause, and is named to nobody"
        )
        if run["status"] == "completed" and not run["flags"]:
            assert bool(own) == bool(int(step["output"]["amount"])), (
                f"the run of {amount} says that it swept {step['output']}"
            )
            assert all(
                (int(each["value"]) or int(each["call"]["args"]["amount"])) == moved[each["tx_hash"]]
                for each in own
            )
    for address, token in {(each.to, each.token) for each in standing.values()}:
        own = [runs[amount] for amount, each in standing.items() if (each.to, each.token) == (address, token)]
        if all(run["status"] == "completed" and not run["flags"] for run in own):
            left = await desk.balance(address, token)
            assert left <= (COIN // 10 if token == "native" else 0), f"{left} of {token} is left at {address}"
    listed = [each for each in (await desk.get("sends", limit=500))["items"] if each["tx_hash"] in moved]
    assert sum(int(each["value"]) for each in listed) == await desk.balance(COLD, "native"), (
        "the journal has other amounts"
    )


async def _sweeps(desk):
    """What each transaction of a derived address has moved, by its hash."""
    found = {}
    for mined in desk.chain.mined:
        sent = mined.transaction
        if isinstance(sent, Signed) and sent.place.account in desk.keys and mined.succeeded:
            value = int((await desk.chain.rpc("eth_getTransactionByHash", sent.hash))["value"], 16)
            if amount := value or sum(words[0] for words in mined.logged(_TRANSFER)):
                found[sent.hash] = amount
    return found
