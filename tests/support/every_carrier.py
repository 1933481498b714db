"""A project with every kind of signer."""

from contextlib import asynccontextmanager

from tests.support.carriers import SPARE, SPARE_KEY, transfer
from tests.support.chain import HOT, SUPPLY
from tests.support.projects import declared, merge
from tests.support.safe_service import API_KEY, SafeService
from tests.support.safes import Safe
from tests.support.sink import serving

BATCH = "batch: {max: 10, wait: 500ms, via: Via}"
# Each order's id picks one of these.
WAYS = [
    ("hot", ""),
    ("hot", BATCH),
    ("desk", ""),
    ("desk", BATCH),
    ("treasury", ""),
    ("treasury", BATCH),
    ("board", BATCH),
]
STEPS = [
    f"{{id: pay{place}, if: '${{{{ trigger.args.id % {len(WAYS)} == {place} }}}}', {transfer(signer, 'trigger.args.to', 'trigger.args.amount', more)}}}"
    for place, (signer, more) in enumerate(WAYS)
]
BOOK_ORDER = '{id: book, http_call: {url: "${{ vars.sink }}/book", body: {id: "${{ trigger.args.id }}"}}}'


@asynccontextmanager
async def every_signer(rig):
    """Gives the service of a Safe, after declaring every kind of signer."""
    chain = rig.chain
    safe, via = Safe(chain), chain.deploy("Spreader")
    safe.enable(HOT)
    chain.rpc("anvil_setBalance", SPARE, hex(10**24))
    for address in (SPARE, safe.address):
        chain.give(address, SUPPLY)
    for address in (HOT, SPARE):
        chain.act_as(address, chain.token.functions.approve(via.address, SUPPLY))
    signers = f"""signers:
        spare: {{private_key: "${{SPARE_KEY}}"}}
        desk: {{pool: [hot, spare]}}
        treasury: {{safe: {{address: "{safe.address}", module: hot}}}}
        board: {{safe: {{address: "{safe.address}", proposer: hot, service: "${{SAFE_SERVICE}}", api_key: "${{SAFE_KEY}}"}}}}
    """
    rig.base = merge(rig.base, declared(Via=via), signers)
    service = SafeService(safe)
    async with serving(service.handle) as url:
        rig.variables |= {"SPARE_KEY": SPARE_KEY, "SAFE_SERVICE": url, "SAFE_KEY": API_KEY}
        yield service


def paid_amounts(service):
    chain = service.safe.chain
    return sorted(
        amount for payer in (HOT, SPARE, service.safe.address) for _, amount in chain.payments(by=payer)
    )
