"""What happens in the demo, told as it happens."""

import asyncio
import itertools
from collections import Counter
from typing import Any

import httpx
import typer
from eth_account import Account

from rflow.demo.chain import DemoChain
from rflow.demo.ledger import Ledger
from rflow_project.expressions.helpers import format_units, parse_units
from rflow_values.errors import RflowError

_AMOUNTS = ("0.5", "1.25", "0.01", "3", "0.333333333333333333")
_BONUSES = ("300", "310.25", "3102.5", "295", "305.5")
_TOKENS_PER_ETHER = 2000
_PATIENCE = 90


class Story:
    def __init__(self, chain: DemoChain, ledger: Ledger, api: httpx.AsyncClient) -> None:
        self._chain = chain
        self._ledger = ledger
        self._api = api
        self._script = zip(itertools.cycle(chain.customers), itertools.cycle(_AMOUNTS))
        self._deposits: list[tuple[str, int]] = []
        self.paid_runs: list[str] = []

    async def play(self) -> None:
        for _ in _AMOUNTS:
            await self.deposit()
            await asyncio.sleep(0.5)
            await self.tell_payments()
        try:
            async with asyncio.timeout(_PATIENCE):
                while len(self.paid_runs) < len(self._deposits):
                    await asyncio.sleep(0.25)
                    await self.tell_payments()
        except TimeoutError:
            raise RflowError(
                f"only {len(self.paid_runs)} of {len(self._deposits)} deposits were paid in time"
            ) from None
        await asyncio.to_thread(self._check_books)
        await self._roll_back(self.paid_runs[-1])

    async def _roll_back(self, run_id: str) -> None:
        customer = (await self._get(f"runs/{run_id}"))["trigger"]["args"]["customer"]
        typer.echo(
            f"\nOne deposit turns out to be fraud: rflowctl runs rollback {run_id} --reason fraud_detected --yes"
        )
        request = {"confirm": True, "reason": "fraud_detected", "wait": _PATIENCE}
        reply = await self._api.post(f"runs/{run_id}/rollback", json=request, timeout=2 * _PATIENCE)
        status = reply.raise_for_status().json()["result"]["status"]
        held = await asyncio.to_thread(self._chain.balance, customer)
        if (status, held, len(self._ledger.entries)) != ("rolled_back", 0, len(self._deposits) - 1):
            raise RflowError(f"the rollback ended as {status}, and {customer} holds {held} units of DEMO")
        typer.secho("Checked on chain: its tokens are back, and its ledger entry is gone.", bold=True)

    async def leave_work(self) -> None:
        """Gives the console names to show, a list to approve, and a dead letter."""
        named = {f"customer-{place}": each for place, each in enumerate(self._chain.customers, start=1)}
        pairs = [{"address": address, "key": name} for name, address in named.items()]
        await self._change("address-sets/customers/add", addresses=pairs)
        rows = [
            {"name": name, "to": to, "tokens": tokens}
            for (name, to), tokens in zip(named.items(), _BONUSES, strict=True)
        ]
        rows.append({"name": "newcomer", "to": Account.create().address, "tokens": "250"})
        await self._change("workflows/bonuses/trigger", key="monthly", input={"rows": rows})
        await self._change(
            "workflows/bonuses/trigger",
            key="past-the-budget",
            input={"rows": [rows[0] | {"tokens": "5000000"}]},
        )

    async def _change(self, path: str, **fields: Any) -> None:
        (await self._api.post(path, json={"confirm": True, **fields})).raise_for_status()

    async def deposit(self, ether: str | None = None) -> None:
        customer, usual = next(self._script)
        ether = ether or usual
        await asyncio.to_thread(self._chain.deposit, customer, parse_units(ether))
        self._deposits.append((customer, parse_units(ether)))
        typer.echo(f"  deposit  {customer}  {ether} ETH")

    async def tell_payments(self) -> None:
        for run in reversed((await self._get("runs", status="completed", workflow="payout"))["items"]):
            if run["id"] not in self.paid_runs:
                self.paid_runs.append(run["id"])
                steps = {
                    step["id"]: step["output"] for step in (await self._get(f"runs/{run['id']}"))["steps"]
                }
                payment = (
                    f"{format_units(steps['quote']['tokens'])} DEMO in block {steps['pay']['block_number']}"
                )
                typer.secho(f"  paid     {run['trigger']['args']['customer']}  {payment}", fg="green")

    async def _get(self, path: str, **query: str) -> Any:
        return (await self._api.get(path, params=query)).raise_for_status().json()

    def _check_books(self) -> None:
        """Against the chain, not against rflow's own tables."""
        if self._chain.payments() != Counter(customer for customer, _ in self._deposits):
            raise RflowError("the chain does not hold exactly one payment for each deposit")
        for customer in self._chain.customers:
            owed = sum(amount for who, amount in self._deposits if who == customer) * _TOKENS_PER_ETHER
            if (held := self._chain.balance(customer)) != owed:
                raise RflowError(f"{customer} holds {held} units of DEMO, and should hold {owed}")
        if len(self._ledger.entries) != len(self._deposits):
            raise RflowError(
                f"the ledger has {len(self._ledger.entries)} entries for {len(self._deposits)} deposits"
            )
        typer.secho(
            f"\nChecked on chain: {len(self._deposits)} deposits, each paid once and exactly.", bold=True
        )
