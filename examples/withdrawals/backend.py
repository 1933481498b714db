"""A backend that takes withdrawals. Run it with `uvicorn backend:app --env-file .env`.

Its books are in memory. Yours would be tables, with each change in one transaction.
"""

import os
from collections import defaultdict
from dataclasses import dataclass

import httpx
from fastapi import BackgroundTasks, FastAPI, HTTPException, Request
from pydantic import BaseModel

from rflow_sdk import AsyncClient, InvalidCallback, InvalidRequest, verify_callback

app = FastAPI()
BLOCKED = {"0x000000000000000000000000000000000000dEaD"}


class Order(BaseModel):
    customer: str
    to: str
    amount: int


@dataclass
class Withdrawal:
    order: Order
    state: str = "pending"
    last_callback: int = 0


balances: dict[str, int] = defaultdict(lambda: 50_000 * 10**6)
withdrawals: dict[str, Withdrawal] = {}


@app.put("/withdrawals/{key}", status_code=202)
async def withdraw(key: str, order: Order) -> Withdrawal:
    """The funds are held first. If rflow cannot be reached, the same request again finishes the job."""
    if key not in withdrawals:
        if not 0 < order.amount <= balances[order.customer]:
            raise HTTPException(422, "the balance does not cover that amount")
        balances[order.customer] -= order.amount
        withdrawals[key] = Withdrawal(order)
    withdrawal = withdrawals[key]
    if withdrawal.order != order:
        raise HTTPException(409, "that key is another withdrawal's")
    try:
        async with AsyncClient(token=os.environ["BACKEND_TOKEN"]) as rflow:
            await rflow.start("withdraw", key=key, input=order)
    except InvalidRequest as error:  # no run was made
        if withdrawals.pop(key, None):
            balances[order.customer] += order.amount
        raise HTTPException(422, error.detail) from None
    return withdrawal


@app.get("/withdrawals/{key}")
async def show(key: str) -> Withdrawal:
    if key not in withdrawals:
        raise HTTPException(404)
    return withdrawals[key]


@app.post("/settled")
async def settled(request: Request) -> None:
    try:
        callback = verify_callback(await request.body(), request.headers, os.environ["CALLBACK_SECRET"])
    except InvalidCallback:
        raise HTTPException(401) from None
    withdrawal = withdrawals.get(callback.key)
    if withdrawal is None or withdrawal.state == "refunded" or callback.number <= withdrawal.last_callback:
        return
    withdrawal.last_callback = callback.number
    if callback.paid == "yes":
        withdrawal.state = "paid"
    elif callback.paid == "no" and callback.final:
        withdrawal.state = "refunded"
        balances[withdrawal.order.customer] += withdrawal.order.amount
    else:  # a retry could still pay it, so the funds stay held until an operator retries or closes it
        withdrawal.state = "under review"


class RiskCheck(BaseModel):
    to: str
    reply_to: str


@app.post("/risk-checks", status_code=202)
async def check_risk(check: RiskCheck, later: BackgroundTasks) -> None:
    """Stands in for a risk vendor, which answers when it is ready. Do not expose it: it posts where it is told."""
    later.add_task(httpx.post, check.reply_to, json={"ok": check.to not in BLOCKED})
