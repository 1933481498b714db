"""The coin that a sweep is sent for its gas. Each top-up is a payment of `gas_from`, in the sweep's lineage."""

from uuid_utils.compat import uuid7

from rflow_chain.activity.records import GAS_MARK
from rflow_chain.hexes import to_hex
from rflow_engine.lineages import step_keys
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.sends import pools, sweeps
from rflow_executor.effects.live import Effects
from rflow_executor.sending import screening
from rflow_executor.sending.turn import Turn
from rflow_executor.steps import routes
from rflow_journal import accounts, notify, runs, sends
from rflow_journal import sweeps as stored_sweeps
from rflow_journal.base import Connection
from rflow_journal.documents import DecodedCall, ErrorRecord
from rflow_journal.notify import Topic
from rflow_journal.sends import NewSend, Send, SendOptions
from rflow_values.errors import BadValue

MOST_TOP_UPS = 4  # for one attempt of a sweep


def may_get_one(send: Send) -> bool:
    return bool(send.sweep and send.sweep["gas_from"] and (send.cancel or not sweeps.is_of_coin(send)))


async def queue(db: Connection, turn: Turn, effects: Effects, sweep: Send, lack: int) -> ErrorRecord | None:
    """Why the sweep gets no more gas money, or None once some is on its way. The caller has locked its run."""
    assert sweep.sweep is not None
    if await stored_sweeps.has_gas_coming(db, turn.chain_id, turn.address):
        return None
    key = step_keys.top_up_key(sweep.step_key, is_for_noop=sweep.cancel is not None)
    earlier = await stored_sweeps.top_ups_of(db, sweep, key)
    own = [each for each in earlier if each.seq > sweep.sweep["after_seq"]]
    if any(sends.is_in_doubt(each) or (not each.final and each.nonce is None) for each in earlier):
        return None  # it failed and is not void yet, or a pause holds it
    if any((each.block_number or 0) > turn.head.number for each in earlier):
        return None  # it has arrived since this turn read the balance
    if own and own[-1].nonce is None and (error := own[-1].error):
        return error | {"message": f"its gas money was not sent: {error['message']}"}
    if len(own) >= MOST_TOP_UPS:
        why = f"its address has been sent gas money {len(own)} times, and still lacks {lack} wei"
        return error_record(ErrorKind.LIMIT, why)
    try:
        # A quarter more, so that a small rise in fees needs no second top-up.
        top_up = _top_up(
            turn, effects, sweep, key, lack * 5 // 4, sum(each.nonce is not None for each in earlier)
        )
    except BadValue as error:
        return error_record(ErrorKind.EXPRESSION, f"gas_from: {error}")
    await sends.queue(db, await pools.placed(db, [top_up]))
    await notify.send(db, Topic.SENDS)
    return None


async def queue_for_bump(db: Connection, turn: Turn, effects: Effects, sweep: Send, lack: int) -> None:
    """For a sweep in flight. Once it has had its last top-up, it waits at the price that it has."""
    await screening.lock_account(db, turn, [sweep])
    if (
        may_get_one(sweep)
        and turn.address not in await accounts.frozen(db)
        and await runs.lock_free(db, [sweep.run_id])
    ):
        await queue(db, turn, effects, sweep, lack)


def _top_up(turn: Turn, effects: Effects, sweep: Send, key: str, amount: int, made_before: int) -> NewSend:
    signer = (sweep.sweep and sweep.sweep["gas_from"]) or ""
    route = routes.fresh_route(effects, turn.project, signer)
    call = DecodedCall(
        network=sweep.network,
        chain_id=sweep.chain_id,
        signer=signer,
        sender=routes.caller(effects, turn.project, signer),
        to=sweep.sender,
        value=amount,
        contract=None,
        function=None,
        args=None,
        data=to_hex(GAS_MARK),
    )
    return sends.new_send(
        call,
        GAS_MARK,
        id=uuid7(),
        run_id=sweep.run_id,
        lineage_id=sweep.lineage_id,
        external_id=step_keys.top_up_id(sweep.lineage_id, key, made_before),
        step_key=key,
        revision=turn.revision.number,
        options=route.options
        | SendOptions(steps_revision=sweep.steps_revision, defined_as=sweep.defined_as, is_top_up=True),
    )
