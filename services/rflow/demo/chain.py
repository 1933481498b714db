"""The demo's contracts and customers, driven through web3 as any outside program would."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eth_account import Account
from web3 import HTTPProvider, Web3
from web3.types import Wei

# Compiled from Demo.sol by `make contracts`.
_ARTIFACTS = json.loads((Path(__file__).parent / "contracts.json").read_bytes())
_SUPPLY = 10**27


def _mined(web3: Web3, tx_hash: Any) -> Any:
    return web3.eth.wait_for_transaction_receipt(tx_hash, poll_latency=0.02)


def connect(url: str) -> Web3:
    return Web3(HTTPProvider(url, request_kwargs={"proxies": {"http": ""}}))


def deploy_contracts(url: str, funded: Sequence[str] = ()) -> dict[str, Any]:
    """By name. On a new anvil they always get the same addresses."""
    web3 = connect(url)
    deployed = {}
    for name, arguments in {"Token": [_SUPPLY], "Desk": []}.items():
        factory = web3.eth.contract(**_ARTIFACTS[name])
        receipt = _mined(web3, factory.constructor(*arguments).transact({"from": web3.eth.accounts[0]}))
        deployed[name] = factory(receipt["contractAddress"])
    for address in funded:
        owner = web3.eth.accounts[0]
        _mined(web3, deployed["Token"].functions.transfer(address, 10**24).transact({"from": owner}))
        _mined(web3, web3.eth.send_transaction({"from": owner, "to": address, "value": Wei(10**20)}))
    return deployed


class DemoChain:
    def __init__(self, url: str) -> None:
        web3 = connect(url)
        hot = Account.create()
        owner, *self.customers = list(web3.eth.accounts)[:6]
        self.token, self._desk = deploy_contracts(url).values()
        _mined(web3, self.token.functions.transfer(hot.address, _SUPPLY).transact({"from": owner}))
        _mined(web3, web3.eth.send_transaction({"from": owner, "to": hot.address, "value": Wei(10**20)}))
        for customer in self.customers:
            _mined(web3, self.token.functions.approve(hot.address, _SUPPLY).transact({"from": customer}))
        self._hot = hot.address
        self.variables = {
            "DEMO_RPC": url,
            "DEMO_KEY": hot.key.to_0x_hex(),
            "DEMO_DESK": self._desk.address,
            "DEMO_TOKEN": self.token.address,
        }
        web3.manager.request_blocking("evm_setIntervalMining", [1])  # type: ignore[arg-type]

    def deposit(self, customer: str, amount: int) -> None:
        self._desk.functions.deposit().transact({"from": customer, "value": amount})

    def payments(self) -> Counter[str]:
        """How many transfers each customer has had from the hot wallet."""
        logs = self.token.events.Transfer.get_logs(from_block=0, argument_filters={"from": self._hot})
        return Counter(log["args"]["to"] for log in logs)

    def balance(self, customer: str) -> int:
        return int(self.token.functions.balanceOf(customer).call())
