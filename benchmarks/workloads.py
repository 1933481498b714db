"""The workflows and chains that several benchmarks share."""

from tests.support.chain import Chain
from tests.support.projects import manual, on_order

THREE_SETS = manual([{"id": name, "set": {"n": "${{ trigger.input.n + 1 }}"}} for name in "abc"])
THREE_CALLS = manual(
    [
        {"id": name, "http_call": {"url": "${{ vars.sink }}/", "body": {"n": "${{ trigger.input.n }}"}}}
        for name in "abc"
    ]
)
SLOW_CALL = manual("{id: call, http_call: {url: '${{ vars.sink }}/slow'}}", "slow")
FROM_GENESIS = on_order(
    "{id: note, set: {}}", trigger="{event: {contract: Emitter, name: Order, network: main, from_block: 0}}"
)
DEFAULT_POLL = "networks: {main: {poll_interval: 1s}}"
LOGS_PER_BLOCK = 200


def write_history(chain: Chain, logs: int) -> range:
    """The blocks that hold them, which are then buried past any reorg."""
    first = chain.head + 1
    for start in range(0, logs, LOGS_PER_BLOCK):
        chain.orders(start, LOGS_PER_BLOCK)
    blocks = range(first, chain.head + 1)
    chain.mine(300)
    return blocks
