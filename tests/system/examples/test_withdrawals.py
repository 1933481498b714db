"""The withdrawals example, with its backend and every service as real processes."""

import asyncio
import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import httpx
import pytest

from rflow import starter
from rflow.local.ports import free_port
from tests.support.docs import PAGES, blocks
from tests.support.effort import only_in_soak
from tests.support.waiting import until

UNIT = 10**6


@pytest.fixture
def rflow_project(tmp_path):
    starter.write(tmp_path, "withdrawals")
    return tmp_path / "rflow.yaml"


@pytest.fixture
def rflow_variables():
    url = f"http://127.0.0.1:{free_port()}"
    return {"CALLBACK_URL": f"{url}/settled", "RISK_URL": f"{url}/risk-checks", "RFLOW_LEASE": "2s"}


@pytest.fixture
async def shop(rflow_project, rflow_stack):
    url = httpx.URL(rflow_stack.variables["CALLBACK_URL"]).copy_with(path="/")
    command = [
        sys.executable,
        "-m",
        "uvicorn",
        "backend:app",
        "--port",
        str(url.port),
        "--log-level",
        "warning",
    ]
    process = subprocess.Popen(
        command, cwd=rflow_project.parent, env=rflow_stack.variables | {"RFLOW_URL": rflow_stack.url}
    )

    async def is_up():
        try:
            return (await client.get("docs")).is_success
        except httpx.TransportError:
            return False

    try:
        async with httpx.AsyncClient(base_url=url, timeout=60) as client:
            await until(is_up)
            yield client
    finally:
        process.kill()
        process.wait()


def child(name):
    """The id and the environment of the stack's process for this service, which is a child of this one."""
    for task in Path("/proc/self/task").iterdir():
        for pid in (task / "children").read_text().split():
            if f"rflow\0{name}\0" in Path(f"/proc/{pid}/cmdline").read_text():
                return int(pid), Path(f"/proc/{pid}/environ").read_text()
    return None


@only_in_soak
async def test_of_25_racing_withdrawals_those_that_fit_are_paid_through_kills_and_each_is_called_back(
    rflow_stack, shop
):
    stack = rflow_stack
    web3 = stack.chains["local"]
    wallets = [web3.to_checksum_address(f"0x{5000 + number:040x}") for number in range(25)]
    pid, environment = child("functions")
    assert not [
        name
        for name in ("RFLOW_KEY_0", "DATABASE_URL", "RFLOW_TOKEN", "SIGNAL_SECRET")
        if f"{name}=" in environment
    ]
    # Stopped, so that the calls are under way when it and the executor die.
    os.kill(pid, signal.SIGSTOP)
    orders = [{"customer": "ann", "to": wallet, "amount": 900 * UNIT} for wallet in wallets]
    replies = await asyncio.gather(
        *(shop.put(f"withdrawals/w-{n}", json=order) for n, order in enumerate(orders))
    )
    assert {reply.status_code for reply in replies} == {202}
    await until(lambda: any(each.value == 9900 * UNIT for each in stack.client.values.list()))
    os.kill(child("executor")[0], signal.SIGKILL)
    os.kill(pid, signal.SIGKILL)

    async def states():
        found = [(await shop.get(f"withdrawals/w-{number}")).json()["state"] for number in range(25)]
        return "pending" not in found and found

    told = await until(states)
    assert Counter(told) == {"paid": 11, "under review": 14}
    logs = stack.tokens["local"].events.Transfer.get_logs(
        from_block=0, argument_filters={"from": stack.signers["hot"]}
    )
    assert sorted((log["args"]["to"], log["args"]["value"]) for log in logs) == sorted(
        (wallet, 891 * UNIT) for wallet, state in zip(wallets, told, strict=True) if state == "paid"
    )

    stack.client.runs.close_many(workflow="withdraw", status="dead_letter", reason="over the limit")

    async def are_refunded():
        return Counter(await states()) == {"paid": 11, "refunded": 14}

    await until(are_refunded)

    for block in blocks(PAGES["docs/python.md"], "python"):
        if block.startswith("from rflow_sdk import Client"):
            variables = {"RFLOW_URL": stack.url, "RFLOW_TOKEN": stack.token}
            await asyncio.to_thread(subprocess.run, [sys.executable, "-c", block], env=variables, check=True)
