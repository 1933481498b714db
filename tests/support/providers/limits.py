"""How providers limit their customers. The wordings are those of node_errors.json, unless a comment says otherwise."""

import asyncio
import time

from tests.support.providers.provider import Habit
from tests.support.proxy import Refusal


class _Allowance:
    """A second's worth may be saved up."""

    def __init__(self, rate):
        self._rate = rate
        self._left = rate
        self._at = time.monotonic()

    def take(self, amount):
        now = time.monotonic()
        self._left = min(self._left + (now - self._at) * self._rate, self._rate)
        self._at = now
        is_allowed = self._left >= amount
        self._left -= amount * is_allowed
        return is_allowed


class LimitByCall(Habit):
    """As QuickNode: each call past the limit gets an error of its own."""

    def __init__(
        self, rate, wording="{rate}/second request limit reached - reduce calls per second", code=-32007
    ):
        self._allowance = _Allowance(rate)
        self._refusal = (wording.format(rate=rate), code)

    def cost(self, method):
        return 1

    async def on_call(self, method, params, go_on):
        if not self._allowance.take(self.cost(method)):
            raise Refusal(*self._refusal)
        return await go_on(method, params)


class LimitByUnits(LimitByCall):
    """As Alchemy, where methods have prices. These are round figures, and not its own."""

    def __init__(self, units):
        super().__init__(units, "Your app has exceeded its compute units per second capacity.", 429)

    def cost(self, method):
        return {"eth_getLogs": 60, "eth_sendRawTransaction": 40, "eth_getBlockReceipts": 250}.get(method, 20)


class LimitByBatch(Habit):
    """As Infura: a batch that does not fit in what is left is refused whole."""

    def __init__(self, rate, status=429, body=None):
        self._allowance = _Allowance(rate)
        self._reply = (body, status) if body else Refusal("Too Many Requests", 429, status=status).reply(None)

    async def on_request(self, payload, go_on):
        fits = self._allowance.take(len(payload) if isinstance(payload, list) else 1)
        return await go_on(payload) if fits else self._reply


class SmallBatches(Habit):
    """As dRPC's free tier: HTTP 500, and one error for each call."""

    def __init__(self, most=3, wording="Batch of more than 3 requests are not allowed on free tier"):
        self._most = most
        self._wording = wording

    async def on_request(self, payload, go_on):
        if isinstance(payload, list) and len(payload) > self._most:
            return [Refusal(self._wording, 31).reply(call["id"])[0] for call in payload], 500
        return await go_on(payload)


class NarrowRanges(Habit):
    """As Alchemy's free tier."""

    def __init__(self, most=10):
        self._most = most

    async def on_call(self, method, params, go_on):
        if method == "eth_getLogs" and "fromBlock" in params[0]:
            first, last = (int(params[0][end], 16) for end in ("fromBlock", "toBlock"))
            if last - first >= self._most:
                raise Refusal(
                    f"you can make eth_getLogs requests with up to a {self._most} block range",
                    -32600,
                    status=400,
                )
        return await go_on(method, params)


class Forbids(Habit):
    """As the OP stack's proxyd, with its ErrMethodNotWhitelisted."""

    def __init__(self, *methods):
        self._methods = methods or ("eth_getBlockReceipts", "eth_simulateV1", "eth_maxPriorityFeePerGas")

    async def on_call(self, method, params, go_on):
        if method in self._methods:
            raise Refusal("rpc method is not whitelisted", -32601, status=403)
        return await go_on(method, params)


class Latency(Habit):
    def __init__(self, seconds):
        self._seconds = seconds

    async def on_request(self, payload, go_on):
        await asyncio.sleep(self._seconds)
        return await go_on(payload)
