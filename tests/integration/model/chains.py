"""An anvil whose blocks the test builds one by one, and what it reads back from them."""

import itertools
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache
from pathlib import Path

from eth_account import Account
from eth_utils import keccak, to_checksum_address

from scripts.solidity import compile_contracts
from tests.integration.model.payments import EXECUTE, Outcome, Place, payments_in
from tests.integration.model.tags import tags_in
from tests.support import chain as plain
from tests.support.carriers import SPARE
from tests.support.chain import HOT
from tests.support.safe_service import SafeService
from tests.support.safes import VERSIONS, Safe

FINAL_DEPTH = 8
SILENT = 1000  # as an order's or a delivery's changed amount, it makes the log vanish
# Anvil orders a block by tip, and rflow's own lies between these.
FIRST = 10**15
EARLY = 10**14


class Fault(IntEnum):
    NONE = 0
    REVERTS = 1
    DECLINES = 2
    DECLINES_WITH_LOG = 3
    DECLINES_WITH_FEE_LOG = 4
    PAYS_WITH_OTHER_LOG = 5


@cache
def _hash(signature):
    return "0x" + keccak(text=signature).hex()


@dataclass(frozen=True)
class Call:
    """Somebody else's transaction. Each has its own sender, so a reorg can drop any one and keep the rest."""

    sender: str
    to: str
    function: str
    arguments: tuple
    tip: int
    value: int = 0

    def request(self):
        types = ["uint256", "uint8"] if self.function == "setFault" else ["uint256"] * len(self.arguments)
        selector = _hash(f"{self.function}({','.join(types)})")[:10]
        data = selector + "".join(f"{argument:064x}" for argument in self.arguments)
        fees = {
            "gas": hex(500_000),
            "maxFeePerGas": hex(self.tip + 10**11),
            "maxPriorityFeePerGas": hex(self.tip),
        }
        return (
            "eth_sendTransaction",
            {
                "from": self.sender,
                "to": self.to,
                "data": data,
                "nonce": "0x0",
                "value": hex(self.value),
                **fees,
            },
        )


@dataclass(frozen=True)
class Signed:
    """One of rflow's transactions, or an owner's execution of a proposal."""

    hash: str
    raw: str
    place: Place
    payments: tuple  # a no-op has none
    executes: Place | None  # the Safe's nonce that it is for

    def request(self):
        return ("eth_sendRawTransaction", self.raw)


@dataclass(frozen=True)
class Mined:
    transaction: Call | Signed
    block: int
    timestamp: int
    succeeded: bool
    logs: list

    def logged(self, signature):
        """The words of each such log."""
        found = [log["data"][2:] for log in self.logs if log["topics"][0] == _hash(signature)]
        return [[int(data[at : at + 64], 16) for at in range(0, len(data), 64)] for data in found]

    def fills(self, place):
        sent = self.transaction
        return isinstance(sent, Signed) and (
            sent.place == place or (sent.executes == place and self.succeeded)
        )

    def outcome_of(self, payment):
        """What it has made of a payment whose place it fills."""
        own = replace(
            self,
            logs=[log for log in self.logs if payment.tag in tags_in("".join(log["topics"]) + log["data"])],
        )
        proofs = (
            "Transfer(address,address,uint256)",
            "Paid(address,uint256,uint256)",
            "Moved(address,uint256)",
        )
        has_run = self.succeeded and not self.logged("ExecutionFromModuleFailure(address)")
        has_moved = payment.asset == "native" or any(map(own.logged, proofs))
        quote = next((words[2] for words in own.logged(proofs[1])), None)
        has_paid = payment in self.transaction.payments and has_run and has_moved
        return Outcome(payment, self.block, self.timestamp, has_paid, quote)


class Chain:
    def __init__(self, name, chain_id, url, session):
        self.name = name
        self.chain_id = chain_id
        self.url = url
        self._session = session

    async def batch(self, *requests):
        """Anvil answers a batch in any order of execution, so none of these may depend on another."""
        if not requests:
            return []
        payload = [
            {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            for number, (method, *params) in enumerate(requests)
        ]
        async with self._session.post(self.url, json=payload) as response:
            replies = await response.json()
        assert not any("error" in reply for reply in replies), (requests, replies)
        return [reply["result"] for reply in replies]

    async def rpc(self, *request):
        return (await self.batch(request))[0]

    async def deploy(self):
        """Both chains get the same addresses. Each has a Safe of another version."""
        owner = (await self.rpc("eth_accounts"))[0]

        async def create(name, argument=""):
            data = compile_contracts(Path(__file__).with_name("Model.sol"))[name]["bytecode"] + (
                argument and argument[2:].rjust(64, "0")
            )
            sent = await self.rpc("eth_sendTransaction", {"from": owner, "data": data, "gas": hex(3_000_000)})
            await self.rpc("evm_mine")
            return to_checksum_address((await self.rpc("eth_getTransactionReceipt", sent))["contractAddress"])

        board = await create("Switchboard")
        self.addresses = {
            "Switchboard": board,
            "Desk": await create("Desk"),
            "Coin": await create("Coin", board),
            "Jar": await create("Jar"),
        }
        self.banks = [await create("Bank", board), await create("Bank", board)]
        await self.rpc("evm_setAutomine", True)
        driven = plain.Chain(self.url)
        self.safe = Safe(driven, VERSIONS[self.name != "main"])
        self.safe.enable(HOT)
        self.via = driven.deploy("Spreader").address
        self.code_of_via = keccak(driven.web3.eth.get_code(self.via)).hex()
        await self.batch(("evm_setAutomine", False), ("anvil_autoImpersonateAccount", True))
        funded = (HOT, SPARE, self.safe.address, *(each.address for each in _RELAYERS))
        await self.batch(*(("anvil_setBalance", address, hex(10**30)) for address in funded))
        await self.batch(*(("anvil_setBalance", _sender(number), hex(10**24)) for number in range(_SENDERS)))
        await self.rpc("anvil_mine", hex(2))
        self.first_block = int(await self.rpc("eth_blockNumber"), 16)
        self._snapshot = await self.rpc("evm_snapshot")

    async def reset(self, timestamp):
        await self.rpc("anvil_dropAllTransactions")
        assert await self.rpc("evm_revert", self._snapshot)
        self._snapshot = await self.rpc("evm_snapshot")
        self._numbers = itertools.count()
        self._known = {}
        self.timestamps = {}
        self.mined = []
        self.pool = {}  # the unmined transactions that are `Signed`, by place
        self.service = SafeService(self.safe)
        self._relayers = list(_RELAYERS)
        self.head = self.first_block
        await self.mine(timestamp)

    def call(self, function, *arguments, tip=EARLY):
        contract = "Switchboard" if function in ("setFault", "clearFaults", "setQuote") else "Desk"
        return Call(_sender(next(self._numbers)), self.addresses[contract], function, arguments, tip)

    def is_final(self, block):
        return block <= self.head - FINAL_DEPTH

    def rivals_of(self, sent):
        """All that rflow has broadcast at this transaction's nonce."""
        return [
            other for other in self._known.values() if isinstance(other, Signed) and other.place == sent.place
        ]

    async def read_pool(self):
        """The transactions that rflow has broadcast and that are new to the test."""
        content = await self.rpc("txpool_content")
        found = [
            sent for part in content.values() for by_nonce in part.values() for sent in by_nonce.values()
        ]
        new = [sent for sent in found if sent["hash"] not in self._known]
        raws = await self.batch(*(("eth_getRawTransactionByHash", sent["hash"]) for sent in new))
        for sent, raw in zip(new, raws, strict=True):
            self._known[sent["hash"]] = self._signed(sent, raw)
        self.pool = {each.place: each for each in (self._known[sent["hash"]] for sent in found)}
        return _in_order(self._known[sent["hash"]] for sent in new)

    def _signed(self, sent, raw):
        sender, data = to_checksum_address(sent["from"]), bytes.fromhex(sent["input"][2:])
        place = Place(self.name, sender, int(sent["nonce"], 16))
        executes = None
        if data[:4] == EXECUTE:  # it names no nonce, but each signature is for one
            proposals = self.service.proposals.values()
            (fields,) = (
                each["fields"]
                for each in proposals
                if any(signed in data for signed in each["signatures"].values())
            )
            executes = Place(self.name, self.safe.address, fields[-1])
        payments = payments_in(executes or place, sender, sent["to"], int(sent["value"], 16), data)
        return Signed(sent["hash"], raw, place, tuple(payments), executes)

    async def relay(self, data):
        """Has somebody who is not rflow put a call to the Safe in the pool, unless all of them have."""
        if self._relayers:
            fees = {"gas": 2_000_000, "maxFeePerGas": 10**12, "maxPriorityFeePerGas": 10**11}
            transaction = {
                "chainId": self.chain_id,
                "nonce": 0,
                "to": self.safe.address,
                "data": data,
                **fees,
            }
            raw = self._relayers.pop().sign_transaction(transaction).raw_transaction
            await self.rpc("eth_sendRawTransaction", raw.to_0x_hex())
            await self.read_pool()

    async def submit(self, transactions):
        for transaction in transactions:
            try:
                self._known[await self.rpc(*transaction.request())] = transaction
            except AssertionError as refusal:  # a reorg can take a derived address's coin away
                if "Insufficient funds" not in str(refusal):
                    raise

    async def take_pool(self):
        """Empties the pool, and gives what it held, so that blocks can be mined without that."""
        held = _in_order(self.pool.values())
        self.pool = {}
        if held:
            await self.rpc("anvil_dropAllTransactions")
        return held

    async def refill_pool(self, held):
        if held:
            await self.submit(held)
            await self.read_pool()

    async def mine(self, timestamp, transactions=()):
        """Mines one block, of these and of the pool."""
        await self.submit(transactions)
        self.head += 1
        self.timestamps[self.head] = timestamp
        await self.rpc("evm_mine", timestamp)
        if transactions or self.pool:
            for receipt in await self.rpc("eth_getBlockReceipts", hex(self.head)):
                transaction = self._known[receipt["transactionHash"]]
                succeeded = receipt["status"] == "0x1"
                assert succeeded or isinstance(transaction, Signed), transaction
                self.mined.append(Mined(transaction, self.head, timestamp, succeeded, receipt["logs"]))
        if self.pool:
            await self.read_pool()

    async def roll_back(self, ancestor):
        """Removes the blocks above this one, and gives what they held."""
        await self.rpc("anvil_rollback", self.head - ancestor)
        removed = [mined for mined in self.mined if mined.block > ancestor]
        self.mined = [mined for mined in self.mined if mined.block <= ancestor]
        self.head = ancestor
        return removed


_SENDERS = 200
_RELAYERS = [Account.from_key(number.to_bytes(32)) for number in range(1000, 1040)]


def _in_order(transactions):
    return sorted(transactions, key=lambda sent: (sent.place.account, sent.place.nonce))


def _sender(number):
    assert number < _SENDERS
    return f"0x{0xA000 + number:040x}"
