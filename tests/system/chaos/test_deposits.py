"""Deposits under the same storm. `make chaos` runs three seeds of 1,000 deposits to 200 addresses."""

from collections import Counter

import pytest

from rflow.local.anvil import running_anvil
from tests.support.chain import Chain
from tests.support.deposits import (
    BOOK,
    COIN,
    COLD,
    PHRASE,
    crediting,
    derive,
    ready,
    sweep,
    top_ups,
    transactions,
)
from tests.support.effort import IS_LONG
from tests.system.chaos.recovery import recover
from tests.system.chaos.storm import DEEPEST_REORG, Storm

pytestmark = [
    pytest.mark.usefixtures("forks"),
    pytest.mark.skipif(not IS_LONG, reason="it takes minutes: `make chaos`"),
]
DEPOSITS, ADDRESSES, ROUNDS = 1000, 200, 22
NETWORK = {
    "confirmations": 1,
    "max_reorg_depth": 3 * DEEPEST_REORG,
    "poll_interval": "200ms",
    "gas": {"bump_after": "5s", "max_fee": "400 gwei"},
}


class DepositStorm(Storm):
    workflows = ("credit",)
    signers = ("hot", "deposits")

    def __init__(self, rig, proxy, postgres, seed, addresses):
        super().__init__(rig, proxy, postgres, None, seed)
        self._addresses = addresses

    def _order(self, count):
        """Each amount is another, and so shows which deposit a credit is for."""
        for _ in range(count):
            self.ordered += 1
            to = (
                self._addresses[self.ordered % ADDRESSES]
                if self.ordered <= ADDRESSES
                else self.dice.choice(self._addresses)
            )
            if self.dice.random() < 0.5:
                self.send_as_owner(self.chain.token.functions.transfer(to, self.ordered).build_transaction)
            else:
                self.send_as_owner(lambda fields, to=to: fields | {"to": to, "value": COIN + self.ordered})


@pytest.fixture
def chain():
    with running_anvil("--accounts", "3", "--gas-limit", "1000000000") as url:
        yield Chain(url)


@pytest.mark.parametrize("seed", [1, 2, 3])
async def test_every_deposit_is_credited_once_and_swept(rig, chain, proxy, postgres, seed):
    rig.variables["PHRASE"] = PHRASE
    chain.give(chain.owner, 10**9)
    await rig.apply(
        crediting(BOOK, sweep()), {"networks": {"main": NETWORK}}, "config: {monitoring: {interval: 1s}}"
    )
    await rig.start("admin", "monitor", "executor", RFLOW_LEASE="2s")
    await ready(rig)
    await rig.stop("executor")
    keys = {await derive(rig, number): str(number) for number in range(ADDRESSES)}
    storm = DepositStorm(rig, proxy, postgres, seed, list(keys))
    await storm.rage(DEPOSITS, ROUNDS)
    await storm.calm()
    wrong = await recover(rig, storm)

    mined = transactions(chain)
    made = Counter((keys[to], "Token", amount) for to, amount in chain.payments(by=chain.owner) if to in keys)
    made += Counter(
        (keys[tx["to"]], "native", tx["value"])
        for tx in mined
        if tx["from"] == chain.owner and tx["to"] in keys
    )
    booked = {each.headers["Idempotency-Key"]: each.json for each in rig.sink.at("/credits")}
    credited = Counter((each["address_key"], each["token"], int(each["amount"])) for each in booked.values())
    swept = [tx for tx in mined if tx["from"] in keys]
    journaled = {tx_hash for (tx_hash,) in await rig.sql("SELECT tx_hash FROM rflow.send_attempts")}
    left = {address: chain.web3.eth.get_balance(address) for address in keys}
    findings = {
        "credited twice, or for nothing": sorted(credited - made),
        "never credited": sorted(made - credited),
        "tokens left": [address for address in keys if chain.balance(address)],
        "a deposit of coin left": [address for address in keys if left[address] > COIN // 2],
        "sent elsewhere": [tx for tx in swept if tx["to"] not in (COLD, chain.token.address, tx["from"])],
        "broadcast before it was journaled": sorted({tx.hash for tx in storm.pool.offered} - journaled),
    }
    wrong += [f"{what}: {len(found)}, such as {found[:3]}" for what, found in findings.items() if found]
    counts = {
        "deposits": made.total(),
        **storm.done,
        "sweeps and no-ops": len(swept),
        "top-ups": len(top_ups(chain)),
    }
    print(f"seed {seed}, deposits: {counts}, {sum(left.values()) / COIN:.4f} coin left in all {wrong}")
    assert (wrong, made.total()) == ([], DEPOSITS)
    assert chain.balance(COLD) == sum(amount for _, token, amount in made if token == "Token")
    reported = await rig.sql(
        "SELECT amount, value FROM rflow.sends WHERE key_set IS NOT NULL AND status = 'confirmed'"
    )
    assert sum(amount or 0 for amount, _ in reported) == chain.balance(COLD)
    assert sum(value for _, value in reported) == chain.web3.eth.get_balance(COLD)
