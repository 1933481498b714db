"""The transaction pools of real clients, as rules for the proxy. anvil's own takes almost anything."""

from dataclasses import dataclass

import rlp
from eth_account import Account
from web3 import Web3

from tests.support.proxy import Refusal


@dataclass(frozen=True)
class Transaction:
    hash: str
    sender: str
    nonce: int
    tip: int
    max_fee: int
    gas: int
    value: int

    @classmethod
    def of(cls, raw):
        data = bytes.fromhex(raw[2:])
        fields = [
            int.from_bytes(field) if isinstance(field, bytes) else field
            for field in rlp.decode(data.removeprefix(b"\x02"))
        ]
        nonce, tip, max_fee, gas, _, value = fields[1:7] if data[0] == 2 else [*fields[:2], *fields[1:5]]
        return cls(
            Web3.to_hex(Web3.keccak(data)), Account.recover_transaction(data), nonce, tip, max_fee, gas, value
        )


class Pool:
    """Imitates geth, reth or arbitrum. `offered` holds every transaction that it was sent."""

    def __init__(self, proxy, client):
        self.client, self.offered, self.min_tip, self.min_gas, self.surcharge = client, [], 0, 0, 0
        self._proxy, self._held = proxy, {}
        proxy.rules["eth_sendRawTransaction"] = self.offer

    async def offer(self, raw):
        tx, ask = Transaction.of(raw), self._proxy.ask
        self.offered.append(tx)
        if tx.nonce < int(await ask("eth_getTransactionCount", tx.sender, "latest"), 16):
            raise Refusal("nonce too low")
        if self.client == "arbitrum" and tx.nonce > int(
            await ask("eth_getTransactionCount", tx.sender, "pending"), 16
        ):
            raise Refusal(f"nonce too high: address {tx.sender}, tx: {tx.nonce}")
        if tx.gas < self.min_gas:
            raise Refusal("intrinsic gas too low")
        if tx.tip < self.min_tip:
            raise Refusal(
                f"transaction gas price below minimum: gas tip cap {tx.tip}, minimum needed {self.min_tip}"
            )
        if self.surcharge and tx.value + tx.gas * tx.max_fee + self.surcharge > int(
            await ask("eth_getBalance", tx.sender, "latest"), 16
        ):
            raise Refusal("insufficient funds for gas * price + value")
        old = self._held.get((tx.sender, tx.nonce))
        if old and await ask("eth_getTransactionByHash", old.hash):
            if old.hash == tx.hash:
                raise Refusal("already known")
            if not (self._outbids(tx.max_fee, old.max_fee) and self._outbids(tx.tip, old.tip)):
                raise Refusal("replacement transaction underpriced")
        result = await ask("eth_sendRawTransaction", raw)
        self._held[tx.sender, tx.nonce] = tx
        return result

    def _outbids(self, new, old):
        return new * 100 > old * 110 if self.client == "reth" else new > old and new >= old * 110 // 100
