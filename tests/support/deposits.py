"""A project that takes deposits, and what the chain says of them."""

from functools import cache

from eth_account import Account
from eth_account.hdaccount import key_from_seed, seed_from_mnemonic
from web3 import Web3

from tests.support.chain import HOT
from tests.support.projects import manual, merge, on_order
from tests.support.waiting import until

PHRASE = "legal winner thank year wave sausage worth useful legal winner thank yellow"  # a BIP-39 test vector
COLD = Web3.to_checksum_address("0x" + "c0" * 20)
COIN = 10**18
SETS = {
    "signers": {"deposits": {"hd": {"phrase": "${PHRASE}"}}},
    "address_sets": {"customers": {"derive": "deposits"}, "blocked": {}},
}
BOOK = """{id: book, http_call: {url: "${{ vars.sink }}/credits", body: "${{ trigger }}"}}"""


def sweep(source="trigger.to", token="trigger.token", more="gas_from: hot", step=""):
    fields = f"network: main, signer: deposits, from: '${{{{ {source} }}}}', token: '${{{{ {token} }}}}', to: '{COLD}'"
    return f"{{id: sweep, {step and f'{step}, '}sweep: {{{', '.join(filter(None, [fields, more]))}}}}}"


def crediting(*steps, name="credit", heard="to: customers, tokens: [native, Token]", **options):
    trigger = f"{{transfer: {{network: main, {heard}}}}}"
    return merge(SETS, on_order(f"[{', '.join(steps or [BOOK])}]", name, trigger=trigger, **options))


def sweeping(**options):
    """A manual workflow that sweeps its input's `token` from its `address`."""
    return merge(SETS, manual(sweep("trigger.input.address", "trigger.input.token", **options)))


@cache
def _seed():
    return seed_from_mnemonic(PHRASE, "")


def wallet(index):
    """The account that a wallet finds at this index, by eth-account's own derivation."""
    return Account.from_key(key_from_seed(_seed(), f"m/44'/60'/0'/0/{index}"))


async def ready(rig):
    await until(lambda: rig.value("SELECT problem IS NULL FROM rflow.address_sets WHERE name = 'customers'"))


async def start(rig, *overlays):
    rig.variables["PHRASE"] = PHRASE
    await rig.run(*overlays)
    await ready(rig)


async def derive(rig, key):
    return (await rig.change("address-sets/customers/derive", key=key))["result"]["address"]


class Depositor:
    """A customer's own wallet, which holds the token."""

    def __init__(self, chain, address=None):
        self.chain = chain
        self.address = address or chain.web3.eth.accounts[1]
        chain.give(self.address, 10**24)

    def tokens(self, to, amount):
        return self.chain.send(self.chain.token.functions.transfer(to, amount), self.address)

    def coin(self, to, amount, **fields):
        web3 = self.chain.web3
        fees = {"gas": 200_000, "gasPrice": 10**11}
        sent = web3.eth.send_transaction({"from": self.address, "to": to, "value": amount, **fees, **fields})
        return (
            web3.eth.wait_for_transaction_receipt(sent, poll_latency=0.002)
            if self.chain.mines_on_demand
            else sent
        )


def credits(rig):
    return [
        (each.json["address_key"], each.json["token"], int(each.json["amount"]))
        for each in rig.sink.at("/credits")
    ]


def transactions(chain):
    blocks = (chain.web3.eth.get_block(number, True) for number in range(1, chain.head + 1))
    return [tx for block in blocks for tx in block["transactions"]]


def top_ups(chain, by=HOT):
    return [
        (tx["to"], tx["value"])
        for tx in transactions(chain)
        if tx["from"] == by and tx["input"] == b"rflow:gas"
    ]
