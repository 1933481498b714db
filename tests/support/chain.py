"""A real anvil, driven through web3 so that what tests see of it owes nothing to rflow's own code."""

import json
import re
from functools import cache
from pathlib import Path

from eth_account import Account
from web3 import HTTPProvider, Web3

from rflow.local import npm
from scripts.solidity import DEMO, compile_contracts

HOT_KEY = "0x" + "a1" * 32
HOT = Account.from_key(HOT_KEY).address
ALICE, BOB = (Web3.to_checksum_address("0x" + pair * 20) for pair in ("ab", "cd"))
SUPPLY = 10**30
_SAFES = {"safe": ("@safe-global/safe-contracts", "1.4.1"), "safe130": ("@gnosis.pm/safe-contracts", "1.3.0")}


@cache
def artifact(name):
    if name.startswith("uniswap:"):
        build = npm.installed("@uniswap/v2-core", "1.0.1") / "@uniswap/v2-core/build"
        built = json.loads((build / f"{name.removeprefix('uniswap:')}.json").read_bytes())
        return {"abi": built["abi"], "bytecode": built["bytecode"]}
    if name.startswith(("safe:", "safe130:")):
        package, version = _SAFES[name.partition(":")[0]]
        build = npm.installed(package, version) / package / "build/artifacts"
        built = json.loads(next(build.glob(f"contracts/**/{name.partition(':')[2]}.json")).read_bytes())
        return {"abi": built["abi"], "bytecode": built["bytecode"]}
    if name.startswith("openzeppelin:"):
        build = npm.installed("@openzeppelin/contracts", "5.4.0") / "@openzeppelin/contracts/build/contracts"
        built = json.loads((build / f"{name.removeprefix('openzeppelin:')}.json").read_bytes())
        return {"abi": built["abi"], "bytecode": built["bytecode"]}
    if name == "zodiac:Roles":
        build = npm.installed("@gnosis-guild/zodiac", "4.0.3") / "@gnosis-guild/zodiac/dist/cjs"
        # What deploys the mastercopy, less its three arguments.
        code = re.search(r'initCode = "(\w+)"', (build / "initData/RolesV2.js").read_text())[1][: -3 * 64]
        return {"abi": json.loads((build / "abi/RolesV2.json").read_bytes()), "bytecode": code}
    sources = [DEMO / "Demo.sol", *Path(__file__).parent.glob("*.sol")]
    return next(built[name] for built in map(compile_contracts, sources) if name in built)


class Chain:
    def __init__(self, url):
        self.url = url
        self.web3 = Web3(HTTPProvider(url), middleware=[])
        self.owner, self.chain_id = self.web3.eth.accounts[0], self.web3.eth.chain_id
        self.mines_on_demand = True
        self.rpc("anvil_setBalance", HOT, hex(10**24))
        self.emitter, self.gate, self.token = (
            self.deploy("Emitter"),
            self.deploy("Gate"),
            self.deploy("Token", SUPPLY),
        )
        self.send(self.token.functions.transfer(HOT, SUPPLY))

    def rpc(self, method, *params):
        return self.web3.manager.request_blocking(method, list(params))

    def send(self, call, sender=None, **fields):
        """The receipt, or only the hash while mining is off."""
        fields = {"from": sender or self.owner, "gas": 12_000_000, "gasPrice": 10**11, **fields}
        tx_hash = call.transact(fields)
        if not self.mines_on_demand:
            return tx_hash
        receipt = self.web3.eth.wait_for_transaction_receipt(tx_hash, poll_latency=0.002)
        assert receipt["status"] == 1
        return receipt

    def deploy(self, name, *arguments):
        factory = self.web3.eth.contract(**artifact(name))
        return factory(self.send(factory.constructor(*arguments))["contractAddress"])

    def install(self, name, address):
        """Puts a contract that needs no constructor at an address of our choosing."""
        self.rpc(
            "anvil_setCode", address, self.web3.to_hex(self.web3.eth.get_code(self.deploy(name).address))
        )
        return self.web3.eth.contract(address, abi=artifact(name)["abi"])

    def order(self, id=1, to=ALICE, amount=100):
        return self.send(self.emitter.functions.order(id, to, amount))

    def orders(self, first, count, to=ALICE):
        """Each is for as many units as its id, so a payment shows which order it is for."""
        return self.send(self.emitter.functions.orders(first, count, to))

    def allow_refunds(self, holder=ALICE):
        self.rpc("anvil_impersonateAccount", holder)
        self.rpc("anvil_setBalance", holder, hex(10**20))
        self.send(self.token.functions.approve(HOT, SUPPLY), holder)

    def refunds(self):
        logs = self.token.events.Transfer.get_logs(from_block=0, argument_filters={"to": HOT})
        return [(log["args"]["from"], log["args"]["value"]) for log in logs[1:]]  # the first is its funding

    def act_as(self, address, call):
        """Sends a call in an address's name, and leaves its nonce as it was."""
        nonce = self.nonce(address)
        self.rpc("anvil_impersonateAccount", address)
        self.send(call, address)
        self.rpc("anvil_setNonce", address, hex(nonce))

    def give(self, address, amount):
        """Sets a balance of the token, with no transaction."""
        slot = Web3.keccak(hexstr=address[2:].rjust(64, "0") + "00" * 32)
        self.rpc("anvil_setStorageAt", self.token.address, slot.to_0x_hex(), f"0x{amount:064x}")

    def balance(self, holder):
        return self.token.functions.balanceOf(holder).call()

    def message(self, id=1, amount=1):
        return self.send(self.emitter.functions.message(id, amount))

    def pass_time(self, seconds):
        self.rpc("evm_increaseTime", seconds)
        self.mine()

    def shut_gate(self, shut):
        """At once, with no transaction, so that a send already in the pool reverts."""
        self.rpc("anvil_setStorageAt", self.gate.address, "0x0", f"0x{int(shut):064x}")

    def reorg(self, depth, *included):
        """Replaces the newest blocks with as many others. Each included pair is raw bytes and a new block's index."""
        self.rpc("anvil_reorg", depth, [list(pair) for pair in included])

    def raw(self, receipt):
        return self.web3.to_hex(self.web3.eth.get_raw_transaction(receipt["transactionHash"]))

    def resend(self, raw):
        """The hash, once it is mined, unless mining is off. Anvil answers before it has made the block."""
        tx_hash = self.web3.eth.send_raw_transaction(raw)
        if self.mines_on_demand:
            self.web3.eth.wait_for_transaction_receipt(tx_hash, poll_latency=0.002)
        return tx_hash

    def mine(self, blocks=1):
        self.rpc("anvil_mine", hex(blocks))

    def mine_on_demand(self, enabled):
        self.mines_on_demand = enabled
        self.rpc("evm_setAutomine", enabled)

    @property
    def head(self):
        return self.web3.eth.block_number

    def pool(self, of=HOT):
        """An account's unmined transactions, by nonce."""
        content = self.rpc("txpool_content")
        senders = [*content["pending"].items(), *content["queued"].items()]
        return {
            int(n): tx for sender, txs in senders if sender.lower() == of.lower() for n, tx in txs.items()
        }

    def nonce(self, address=HOT):
        return self.web3.eth.get_transaction_count(address)

    def payments(self, token=None, by=HOT):
        """The recipient and amount of each transfer from the hot wallet, or from another."""
        logs = (token or self.token).events.Transfer.get_logs(from_block=0, argument_filters={"from": by})
        return [(log["args"]["to"], log["args"]["value"]) for log in logs]

    def passes(self):
        return [log["args"]["id"] for log in self.gate.events.Passed.get_logs(from_block=0)]

    def send_with_hot_key(self, **fields):
        """The hash of a transaction that is sent as someone who shares the key would."""
        fees = {"gas": 100_000, "maxFeePerGas": 10**12, "maxPriorityFeePerGas": 10**11}
        transaction = {
            "chainId": self.chain_id,
            "nonce": self.nonce(),
            "to": BOB,
            "value": 1,
            **fees,
            **fields,
        }
        return self.resend(Account.sign_transaction(transaction, HOT_KEY).raw_transaction)
