"""What the Safe's owners do. They sign whatever they are shown, and may execute or replace it themselves."""

from tests.support.safes import ANN, BEN


def open_proposals(sequence):
    return sequence.chains["main"].service.open()


def _newest_at_each_nonce(sequence):
    return {fields[-1]: fields for fields in open_proposals(sequence)}


async def _execute(sequence, fields):
    chain = sequence.chains["main"]
    owners = sorted((ANN, BEN), key=lambda owner: owner.address.lower())
    for owner in owners:
        chain.service.confirm(owner, fields)
    signatures = b"".join(chain.safe.signature(owner, fields) for owner in owners)
    sequence.tell(
        f"  an owner executes {'a rejection' if fields[0] == chain.safe.address else 'a proposal'} at {fields[-1]}"
    )
    await chain.relay(chain.safe.contract.encode_abi("execTransaction", [*fields[:-1], signatures]))


async def sign(sequence):
    """An owner signs each proposal, or its rejection if it has one."""
    for fields in _newest_at_each_nonce(sequence).values():
        sequence.chains["main"].service.confirm(ANN, fields)
    await sequence.pass_time(61)  # rflow asks the service only so often


async def execute(sequence):
    """An owner executes anything that stands at the Safe's next nonce, or rejects it unasked."""
    safe = sequence.chains["main"].safe
    nonce = safe.nonce
    standing = [fields for fields in open_proposals(sequence) if fields[-1] == nonce]
    await _execute(sequence, sequence.dice.choice([*standing * 3, safe.fields(safe.address)]))


async def see_to_all(sequence):
    """Whether anything was open. They sign it, and execute the next themselves if they had signed that before."""
    chain = sequence.chains["main"]
    newest = _newest_at_each_nonce(sequence)
    if (first := newest.get(chain.safe.nonce)) and ANN.address in chain.service.add(first, ANN.address)[
        "signatures"
    ]:
        await _execute(sequence, first)
    if newest:
        await sign(sequence)
    return bool(newest)
