"""A carrier as the journal has it."""

from uuid import UUID

from rflow_chain.hexes import to_hex
from rflow_chain.records import Call
from rflow_journal.documents import BatchSettings, DecodedCall
from rflow_journal.sends import NewSend, SendOptions, new_send
from rflow_journal.statuses import Carriage


def carrier_send(
    carrier_id: UUID,
    lineage_id: UUID,
    first: NewSend,
    call: Call,
    carriage: Carriage,
    signer: str,
    payer: str | None,
    batch: BatchSettings | None = None,
) -> NewSend:
    """A carrier that makes this call. It is filed under the run and the step of its first payment, whose gas it has."""
    shown = DecodedCall(
        network=first.network,
        chain_id=first.chain_id,
        signer=signer,
        sender=call.sender,
        to=call.to,
        value=call.value,
        contract=None,
        function=None,
        args=None,
        data=to_hex(call.data[:4]),
    )
    return new_send(
        shown,
        call.data,
        id=carrier_id,
        run_id=first.run_id,
        lineage_id=lineage_id,
        external_id=carrier_id,
        step_key=first.step_key,
        revision=first.revision,
        options=SendOptions(gas=first.gas, payer=payer, carriage=carriage, batch=batch, is_carrier=True),
    )
