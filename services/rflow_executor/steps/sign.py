"""`sign`: hands typed data or a message to its key's loop, and later takes the signature."""

from rflow_chain import typed_data
from rflow_chain.hexes import to_bytes, to_hex
from rflow_chain.permits import permit_in
from rflow_chain.typed_data import TypedData
from rflow_executor.runner.attempt import Attempt, Done, Parked, Skipped
from rflow_executor.runner.handler import Handler
from rflow_executor.steps import payments
from rflow_executor.steps.routes import Route
from rflow_journal.documents import DecodedCall, Released, SignedData
from rflow_journal.sends import SendOptions, signing_queue
from rflow_journal.statuses import Carriage
from rflow_project.actions.sign import Sign
from rflow_project.models.policy import MESSAGE
from rflow_values.errors import BadValue

_NO_CHAIN = 0


async def perform(attempt: Attempt, action: Sign) -> Done | Skipped | Parked:
    if made := payments.own_send(attempt):
        return payments.outcome(attempt, made)
    call = _render(attempt, action)
    options = Route(signing_queue(call["sender"]), call["sender"], Carriage.SIGNATURE).options
    if permit := call["signs"]["permit"]:  # to budgets and listings, it is an allowance
        options |= SendOptions(to=permit["token"], recipient=permit["recipient"], amount=permit["amount"])
    send = payments.new_send(attempt, call, to_bytes(call["data"]), options)
    return await payments.held_for_approval(attempt, call) or payments.queue(attempt, send)


def _render(attempt: Attempt, action: Sign) -> DecodedCall:
    project = attempt.project
    address = attempt.effects.address_of(project, action.signer)
    if action.signer not in project.keys:  # a compensation is not checked against today's signers
        raise BadValue(f"signer {action.signer} has no key to sign with")
    if action.typed_data is None:
        message = attempt.field(action, "message", typed_data.message_bytes)
        payload = typed_data.message_payload(message)
        text = message.decode(errors="replace")
        arguments = {"text": text} if text.encode() == message else {"raw": to_hex(message)}
        signs = SignedData(type=MESSAGE, domain=None, types=None, permit=None)
    else:
        data = attempt.field(action, "typed_data", TypedData.parse)
        payload = data.payload
        arguments = data.message
        permit = permit_in(data)
        released = (
            Released(token=permit.token, recipient=permit.recipient, amount=permit.amount) if permit else None
        )
        signs = SignedData(type=data.primary_type, domain=data.domain, types=data.types, permit=released)
    domain = signs["domain"] or {}
    network = project.network_name(domain.get("chainId", _NO_CHAIN))
    verifier = domain.get("verifyingContract", address)
    return DecodedCall(
        network=network or "",
        chain_id=domain["chainId"] if network else _NO_CHAIN,
        signer=action.signer,
        sender=address,
        to=verifier,
        value=0,
        contract=next(
            (name for name, at in project.addresses.items() if at.get(network or "") == verifier), None
        ),
        function=signs["type"],
        args=arguments,
        data=to_hex(payload),
        signs=signs,
    )


HANDLER = Handler(
    Sign, perform, is_underway=lambda attempt: payments.own_send(attempt) is not None, preview=_render
)
