"""Deposits behind each of the lab's providers. `make test` takes two of them."""

import pytest

from rflow.local.anvil import running_anvil
from tests.support.chain import Chain
from tests.support.deposits import BOOK, COIN, COLD, Depositor, crediting, credits, derive, start, sweep
from tests.support.effort import IS_LONG
from tests.support.providers.profiles import PROFILES

pytestmark = pytest.mark.soak


@pytest.fixture
def chain():
    with running_anvil("--accounts", "3") as url:
        yield Chain(url)


@pytest.mark.parametrize("profile", PROFILES if IS_LONG else ["forbidden methods"])
async def test_a_token_and_coin_from_a_contract_are_credited_once_and_swept(rig, chain, proxy, profile):
    proxy.habits = PROFILES[profile]()
    customer, wallet = Depositor(chain), chain.deploy("SmartWallet")
    chain.mine(80)
    heard = "to: customers, tokens: [native, Token], internal: true"
    await start(rig, crediting(BOOK, sweep(), heard=heard), "networks: {main: {poll_interval: 300ms}}")
    customer.tokens(await derive(rig, "alice"), 7)
    chain.send(wallet.functions.pay(await derive(rig, "bob"), COIN), value=COIN)
    await rig.runs_in("completed", 2)
    assert sorted(credits(rig)) == [("alice", "Token", 7), ("bob", "native", COIN)]
    assert chain.balance(COLD) == 7 and 0.99 * COIN < chain.web3.eth.get_balance(COLD) < COIN
