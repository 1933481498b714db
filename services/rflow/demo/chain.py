"""The demo's contracts and customers, driven through web3 as any outside program would."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from eth_account import Account
from web3 import HTTPProvider, Web3
from web3.types import Wei

# Compiled from Demo.sol by `make contracts`.
_ARTIFACTS = json.loads((Path(__file__).parent / "contracts.json").read_bytes())
_SUPPLY = 10**27


class DemoChain:
    def __init__(self, url: str) -> None:
        self._web3 = Web3(HTTPProvider(url, request_kwargs={"proxies": {"http": ""}}))
        accounts = list(self._web3.eth.accounts)
        self._owner, self.customers = accounts[0], accounts[1:6]
        hot = Account.create()
        self.token, self._desk = self._deploy("Token", _SUPPLY), self._deploy("Desk")
        self._mined(self.token.functions.transfer(hot.address, _SUPPLY).transact({"from": self._owner}))
        self._mined(
            self._web3.eth.send_transaction({"from": self._owner, "to": hot.address, "value": Wei(10**20)})
        )
        for customer in self.customers:
            self._mined(self.token.functions.approve(hot.address, _SUPPLY).transact({"from": customer}))
        self._hot = hot.address
        self.variables = {
            "DEMO_RPC": url,
            "DEMO_KEY": hot.key.to_0x_hex(),
            "DEMO_DESK": self._desk.address,
            "DEMO_TOKEN": self.token.address,
        }
        self._web3.manager.request_blocking("evm_setIntervalMining", [1])  # type: ignore[arg-type]

    def _mined(self, tx_hash: Any) -> Any:
        return self._web3.eth.wait_for_transaction_receipt(tx_hash, poll_latency=0.02)

    def _deploy(self, name: str, *arguments: Any) -> Any:
        factory = self._web3.eth.contract(**_ARTIFACTS[name])
        return factory(
            self._mined(factory.constructor(*arguments).transact({"from": self._owner}))["contractAddress"]
        )

    def deposit(self, customer: str, amount: int) -> None:
        self._desk.functions.deposit().transact({"from": customer, "value": amount})

    def payments(self) -> Counter[str]:
        """How many transfers each customer has had from the hot wallet."""
        logs = self.token.events.Transfer.get_logs(from_block=0, argument_filters={"from": self._hot})
        return Counter(log["args"]["to"] for log in logs)

    def balance(self, customer: str) -> int:
        return int(self.token.functions.balanceOf(customer).call())
