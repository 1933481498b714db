"""What real nodes keep, and what they answer from it."""

import itertools
from contextvars import ContextVar

from tests.support.providers.provider import Habit
from tests.support.proxy import Refusal

_STATE_AT = (
    "eth_call",
    "eth_estimateGas",
    "eth_getBalance",
    "eth_getCode",
    "eth_getTransactionCount",
    "eth_simulateV1",
)


def _state_block(method, params):
    return int(params[-1], 16) if method in _STATE_AT and str(params[-1]).startswith("0x") else None


class Pruned(Habit):
    """As reth --full: below its line it has every header, no state, and answers for logs and receipts with nothing."""

    def __init__(self, line):
        self.line = line

    def _has(self, item):
        return int(item["blockNumber"], 16) >= self.line

    async def on_call(self, method, params, go_on):
        if (block := _state_block(method, params)) is not None and block < self.line:
            raise Refusal(f"state at block #{block} is pruned")
        result = await go_on(method, params)
        if method in ("eth_getLogs", "eth_getBlockReceipts"):
            return list(filter(self._has, result or ()))
        return None if method == "eth_getTransactionReceipt" and result and not self._has(result) else result


class NoOldState(Habit):
    """As geth's default: it has every block and log, and only the state of its newest blocks."""

    def __init__(self, kept):
        self._kept = kept

    async def on_call(self, method, params, go_on):
        block = _state_block(method, params)
        if block is not None and block <= int(await go_on("eth_blockNumber", []), 16) - self._kept:
            raise Refusal("missing trie node")
        return await go_on(method, params)


class Balancer(Habit):
    """Each request goes to the next of some backends, which lag by these numbers of blocks.

    As older geth does, a backend answers a range that it lacks with what it has.
    """

    def __init__(self, *lags):
        self._lags = itertools.cycle(lags)
        self._lag = ContextVar("lag", default=0)

    async def on_request(self, payload, go_on):
        self._lag.set(next(self._lags))
        return await go_on(payload)

    async def on_call(self, method, params, go_on):
        if not self._lag.get():
            return await go_on(method, params)
        head = max(int(await go_on("eth_blockNumber", []), 16) - self._lag.get(), 0)
        if (_state_block(method, params) or 0) > head:
            raise Refusal("header not found")
        if method == "eth_getBlockByNumber" and params[0] == "latest":
            params = [hex(head), *params[1:]]
        if method == "eth_getLogs" and "blockHash" in params[0]:
            block = await go_on("eth_getBlockByHash", [params[0]["blockHash"], False])
            if block is None or int(block["number"], 16) > head:
                raise Refusal("unknown block")
        result = await go_on(method, params)
        if method in ("eth_getLogs", "eth_getBlockReceipts"):
            return [item for item in result or () if int(item["blockNumber"], 16) <= head]
        if method in ("eth_getBlockByNumber", "eth_getTransactionReceipt") and result:
            return result if int(result.get("blockNumber") or result["number"], 16) <= head else None
        return result


class FullBlooms(Habit):
    """As on a busy chain, where nearly every bit of a block's bloom is set."""

    async def on_call(self, method, params, go_on):
        result = await go_on(method, params)
        return (
            {**result, "logsBloom": "0x" + "ff" * 256}
            if method == "eth_getBlockByNumber" and result
            else result
        )
