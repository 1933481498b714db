"""A pinned chain, kept as its blocks' signed transactions.

That is far smaller than anvil's own state file, owes nothing to that file's format, and lets the times move.
"""

from contextlib import contextmanager

from web3 import HTTPProvider, Web3

from rflow.local.anvil import running_anvil
from tests.support.chain import HOT, Chain, artifact

_OPTIONS = ("--accounts", "3", "--slots-in-an-epoch", "1", "--order", "fifo")
_CONTRACTS = ("Emitter", "Gate", "Token", "Protocol")


@contextmanager
def new_chain():
    """A chain with the contracts that the pinned project names."""
    with running_anvil(*_OPTIONS) as url:
        chain = Chain(url)
        chain.protocol = chain.deploy("Protocol")
        yield chain


def record_chain(chain, reorged_out):
    """All that is needed to build the chain again."""
    blocks = [chain.web3.eth.get_block(number) for number in range(chain.head + 1)]
    return {
        "contracts": {name: getattr(chain, name.lower()).address for name in _CONTRACTS},
        "hot_balance": hex(chain.web3.eth.get_balance(HOT, 1)),
        "blocks": [
            {
                "hash": block["hash"].to_0x_hex(),
                "time": block["timestamp"],
                "transactions": [
                    chain.raw({"transactionHash": tx_hash}) for tx_hash in block["transactions"]
                ],
            }
            for block in blocks
        ],
        "pool": [chain.raw({"transactionHash": tx["hash"]}) for _, tx in sorted(chain.pool().items())],
        "reorged_out": reorged_out,
    }


class RebuiltChain(Chain):
    """The recorded blocks, mined again. Mining is then off, and the recorded pool is pending."""

    def __init__(self, url, record, seconds_later):
        self.url = url
        self.record = record
        self.web3 = Web3(HTTPProvider(url), middleware=[])
        self.owner = self.web3.eth.accounts[0]
        self.chain_id = self.web3.eth.chain_id
        for name, address in record["contracts"].items():
            setattr(self, name.lower(), self.web3.eth.contract(address, abi=artifact(name)["abi"]))
        self.rpc("anvil_setBalance", HOT, record["hot_balance"])
        self.mine_on_demand(False)
        for block in record["blocks"][1:]:
            self._broadcast(block["transactions"])
            self.rpc("evm_mine", block["time"] + seconds_later)
        self._broadcast(record["pool"])

    def _broadcast(self, transactions):
        for raw in transactions:
            self.rpc("eth_sendRawTransaction", raw)

    def new_hashes(self):
        """Each block's hash now, by the hash that it had."""
        return {
            block["hash"]: self.rpc("eth_getBlockByNumber", hex(number), False)["hash"]
            for number, block in enumerate(self.record["blocks"])
        }


@contextmanager
def rebuilt_chain(record, seconds_later):
    with running_anvil(*_OPTIONS, "--timestamp", str(record["blocks"][0]["time"] + seconds_later)) as url:
        yield RebuiltChain(url, record, seconds_later)
