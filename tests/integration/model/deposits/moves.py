"""What happens to a desk that takes deposits, and how a sequence of that is played."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace
from random import Random

import uvloop

from tests.integration.model.chains import FINAL_DEPTH, Call
from tests.integration.model.deposits import checks
from tests.integration.model.deposits.desk import Deposit, Desk
from tests.integration.model.services import FAULT_POINTS, drive
from tests.integration.model.stack import running_stack
from tests.support.deposits import COIN

_MOVES_A_SEQUENCE = 16
_TIP = 10**9  # anvil suggests what others have paid


def _paying_in(desk, to, token):
    amount = COIN + len(desk.deposits)
    call = desk.chain.call("deposit", int(to, 16), amount, tip=_TIP)
    call = (
        replace(call, to=desk.chain.addresses["Jar"])
        if token == "Token"
        else replace(call, to=to, value=amount)
    )
    desk.tell(f"  {amount} of {token} to {to[:6]}")
    desk.deposits.append(Deposit(call, to, token, amount))
    return call


async def deposit(desk):
    dice = desk.dice
    await desk.mine(
        [
            _paying_in(desk, dice.choice(list(desk.keys)), dice.choice(["Token", "Token", "native"]))
            for _ in range(dice.choice([1, 1, 2]))
        ]
    )


async def sweep_two_at_once(desk):
    """The second run finds nothing, and so relies on the sweep of the first. Drawn moves seldom get there."""
    to = desk.dice.choice(list(desk.keys))
    await desk.mine([_paying_in(desk, to, "Token") for _ in range(2)])
    await desk.go_on(8)


async def mine(desk):
    for _ in range(desk.dice.choice([1, 2, FINAL_DEPTH + 1])):
        await desk.mine()


async def wait(desk):
    """Time passes with the pool stuck, so that what is in it is bumped or expires."""
    await desk.stack.journal.pass_time(desk.dice.choice([310, 610]))
    held = await desk.chain.take_pool()
    await desk.mine()
    await desk.chain.refill_pool(held)


async def doom(desk):
    desk.stack.services.fault_point = desk.dice.choice(FAULT_POINTS)


async def reorg(desk):
    """It drops any deposit, and any transaction of ours with all that follow. Any bid at a nonce may win it."""
    dice, chain = desk.dice, desk.chain
    busy = [
        each.block
        for each in chain.mined
        if each.block > max(chain.head - FINAL_DEPTH + 1, chain.first_block + 1)
    ]
    if not busy:
        return
    first, last = dice.choice(busy), chain.head
    desk.tell(f"  blocks {first} to {last} are replaced")
    desk.has_reorged = True
    held = await chain.take_pool()
    blocks = {number: [] for number in range(first, last + 1)}
    blocks[first].append(chain.call("change", 0, 0, tip=_TIP))
    keeps_ours = True
    for mined in await chain.roll_back(first - 1):
        if isinstance(mined.transaction, Call):
            is_kept = dice.random() < 0.6
            (blocks[mined.block] if is_kept else desk.dropped).append(mined.transaction)
            desk.tell(f"  {mined.transaction.arguments[1]} is {'kept' if is_kept else 'dropped'}")
        elif keeps_ours := keeps_ours and dice.random() < 0.75:
            blocks[mined.block].append(dice.choice(chain.rivals_of(mined.transaction)))
    for number, transactions in blocks.items():
        await chain.mine(chain.timestamps[number], transactions)
    await desk.mine()
    await chain.read_pool()
    await chain.refill_pool([each for each in held if each.place not in chain.pool])


async def bring_back(desk):
    if desk.dropped:
        await desk.mine([desk.dropped.pop(desk.dice.randrange(len(desk.dropped)))])


async def repair(desk):
    if runs := await desk.runs():
        verb = desk.dice.choice(["retry", "retry", "replay", "replay", "cancel", "rollback"])
        await desk.change(f"runs/{desk.dice.choice(runs)['id']}/{verb}")


async def stop(desk):
    name = desk.dice.choice(["pause", "deposits", "desk"])
    path = f"workflows/{desk.name}/pause" if name == "pause" else f"signers/{name}/freeze"
    if await desk.change(path, **({} if name == "pause" else {"cancel_pending": desk.dice.random() < 0.5})):
        sends = (await desk.get("sends", limit=500))["items"]
        desk.stops.setdefault(name, {(send["sender"], send["nonce"]) for send in sends})


async def go(desk):
    for name in desk.stops.keys() - {"pause"}:
        await desk.change(f"signers/{name}/unfreeze")
    desk.stops = {}
    await desk.change(f"workflows/{desk.name}/resume")


async def rescan(desk):
    await desk.change(f"cursors/{desk.name}/main/set", block=desk.chain.first_block)


async def edit(desk):
    if desk.dice.random() < 0.5:
        desk.renamed_from, desk.name = desk.name, f"{desk.name}x"
    await desk.apply()


_WEIGHTS = {
    deposit: 7,
    mine: 2,
    wait: 2,
    doom: 2,
    reorg: 4,
    bring_back: 2,
    repair: 3,
    stop: 1,
    go: 3,
    rescan: 1,
    edit: 1,
}


async def make(desk, move):
    desk.tell(move.__name__)
    await move(desk)
    pace = desk.dice.choice([8, 8, 1, 1, 0, 0, "indexer", "executor", None])
    desk.tell(f"  then: {pace}")
    if isinstance(pace, str):
        await desk.work([pace])
    elif pace is not None:
        await desk.go_on(pace)


async def _finish(desk):
    """Takes away whatever holds runs up, and retries dead letters until nothing more happens."""
    desk.tell("the end")
    desk.stack.services.fault_point = None
    for _ in range(20):
        before = (len(desk.chain.mined), [(run["id"], run["status"]) for run in await desk.runs()])
        await go(desk)
        await desk.change("runs/retry", workflow=desk.name, status="dead_letter")
        await desk.stack.journal.pass_time(310)
        await desk.go_on(20)
        for _ in range(FINAL_DEPTH + 1):
            await desk.mine()
        await desk.go_on(20)
        is_still = before == (
            len(desk.chain.mined),
            [(run["id"], run["status"]) for run in await desk.runs()],
        )
        if is_still and all(send["final"] for send in (await desk.get("sends", limit=500))["items"]):
            break
    await checks.check_at_end(desk)


async def _play_one(stack, seed):
    desk = Desk(stack, Random(seed))
    try:
        await desk.begin()
        drawn = desk.dice.choices(list(_WEIGHTS), list(_WEIGHTS.values()), k=_MOVES_A_SEQUENCE)
        # A later deposit would sweep up what was left behind, so such a sequence is short.
        for move in [sweep_two_at_once, reorg, *drawn[:2]] if seed % 4 == 3 else [deposit, *drawn]:
            await make(desk, move)
        await _finish(desk)
    except Exception as error:
        error.add_note("\n".join([f"seed {seed}", *desk.story]))
        raise
    return len(desk.broadcast)


def play_deposits(database_url, folder, patch, seeds, play_one=_play_one):
    """How many transactions each sequence broadcast. Raises at the first broken promise."""
    exits = AsyncExitStack()
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        stack = runner.run(exits.enter_async_context(running_stack(database_url, folder)))
        drive(stack, patch)
        # Each turn looks at every busy address, one at a time, so that a seed is the same story each time.
        patch.setattr("rflow_executor.sending.sweeping.loop._POLLS_BETWEEN_LOOKS", 0)
        patch.setattr("rflow_executor.sending.sweeping.loop._AT_ONCE", 1)
        try:
            return [runner.run(play_one(stack, seed)) for seed in seeds]
        finally:
            runner.run(exits.aclose())
