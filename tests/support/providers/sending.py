"""What real nodes ask of a transaction. The wordings are geth's."""

import asyncio

from tests.support.pools import Transaction
from tests.support.providers.provider import Habit
from tests.support.proxy import Refusal


class _OnBroadcast(Habit):
    async def on_call(self, method, params, go_on):
        if method == "eth_sendRawTransaction":
            await self.check(Transaction.of(params[0]), go_on)
        return await go_on(method, params)


class SmallPool(_OnBroadcast):
    """It holds this many of an account's transactions."""

    def __init__(self, slots=16):
        self._slots = slots

    async def check(self, sent, go_on):
        if (
            sent.nonce
            >= int(await go_on("eth_getTransactionCount", [sent.sender, "latest"]), 16) + self._slots
        ):
            raise Refusal("txpool is full")


class FeeCap(_OnBroadcast):
    """As geth, reth and bor, whose default is one coin."""

    def __init__(self, wei=10**18):
        self._wei = wei

    async def check(self, sent, go_on):
        if (fee := sent.max_fee * sent.gas) > self._wei:
            raise Refusal(
                f"tx fee ({fee / 1e18:.2f} ether) exceeds the configured cap ({self._wei / 1e18:.2f} ether)"
            )


class GasCap(_OnBroadcast):
    """EIP-7825."""

    def __init__(self, gas=2**24):
        self._gas = gas

    async def check(self, sent, go_on):
        if sent.gas > self._gas:
            raise Refusal(f"transaction gas limit too high (cap: {self._gas}, tx: {sent.gas})")


class LateSequencer(_OnBroadcast):
    """As Arbitrum's, which answers each transaction of a batch in turn, once it is sequenced."""

    def __init__(self, seconds=0.25):
        self._seconds = seconds

    async def check(self, sent, go_on):
        await asyncio.sleep(self._seconds)
