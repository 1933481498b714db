"""`sweep`: queues a send whose amount its address's loop works out, and later takes the outcome."""

from rflow_chain.hexes import to_address
from rflow_engine.sends import sweeps
from rflow_executor.runner.attempt import Attempt, Done, Parked, Skipped
from rflow_executor.runner.handler import Handler
from rflow_executor.steps import payments
from rflow_journal.documents import DecodedCall, SweepSettings, SweptAsset
from rflow_journal.sends import SendOptions
from rflow_project.actions.sweep import Sweep
from rflow_project.expressions.set_questions import Question
from rflow_project.expressions.values import to_text
from rflow_project.models.base import to_amount
from rflow_values.errors import BadValue, declared

_NOTHING_SENT = {"amount": 0, "tx_hash": None, "block_number": None, "gas_used": 0, "fee": 0}


async def perform(attempt: Attempt, action: Sweep) -> Done | Skipped | Parked:
    if made := payments.own_send(attempt):
        if sweeps.found_nothing(made):
            return Done({**_NOTHING_SENT, "events": []}, is_pure=True)
        return payments.outcome(attempt, made, raises_gas=True)
    call = _render(attempt, action)
    index = await _key_index(attempt, action.signer, call["sender"])
    if parked := await payments.held_for_approval(attempt, call):
        return parked
    recipient = call["sweeps"]["to"]
    is_token = call["contract"] is not None
    attempt.state = {"after_seq": attempt.records.sends.newest_seq, **attempt.state}
    options = payments.transaction_options(
        attempt, action.network, action.gas, action.expires_after
    ) | SendOptions(
        recipient=recipient,
        amount=0 if is_token else None,
        key_set=attempt.project.derived_sets[action.signer],
        key_index=index,
        sweep=SweepSettings(gas_from=action.gas_from, after_seq=attempt.state["after_seq"]),
    )
    data = sweeps.transfer_data(recipient, 0) if is_token else b""
    return payments.queue(attempt, payments.new_send(attempt, call, data, options))


def _render(attempt: Attempt, action: Sweep) -> DecodedCall:
    project = attempt.project
    sender = attempt.field(action, "from_", to_address)
    recipient = attempt.field(action, "to", to_address)
    token = attempt.field(action, "token", lambda given: action.token_address(project, given))
    name = attempt.field(action, "token", to_text)
    if recipient in (sender, token) or not int(recipient, 16):
        raise BadValue(
            f"to: {recipient} is the address itself, its token or zero, so the funds would stay or be lost"
        )
    return DecodedCall(
        network=action.network,
        chain_id=project.network(action.network).chain_id,
        signer=action.signer,
        sender=sender,
        to=token or recipient,
        value=0,
        contract=name if token else None,
        function=None,
        args=None,
        data="0x",
        sweeps=SweptAsset(token=name, to=recipient, min=attempt.field(action, "min", to_amount)),
    )


async def _key_index(attempt: Attempt, signer: str, address: str) -> int:
    """A removed address is no longer watched, but what it holds is still ours."""
    question = Question(declared(attempt.project.derived_sets, signer, "hd signer"), address.lower())
    member = (await attempt.find_members([question])).get(question)
    if member is None or member.index is None:
        raise BadValue(f"from: {address} is not an address that the set {question.set_name} has derived")
    return member.index


HANDLER = Handler(
    Sweep, perform, is_underway=lambda attempt: payments.own_send(attempt) is not None, preview=_render
)
