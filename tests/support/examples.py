"""Starting an example as `rflow init --template` writes it. Only its variables are filled in."""

import asyncio

import pytest

from rflow import starter
from rflow_engine.workflows import applying
from rflow_project.environment import read_environment
from rflow_project.loading import load_project
from tests.support.chain import HOT_KEY

ONE, TWO, THREE, FOUR = ("0x" + digit * 40 for digit in "1234")


@pytest.fixture
async def launch(rig, chain, sink):
    miners = []

    async def launch(name, far=None, services=("indexer", "executor", "admin")):
        starter.write(rig.folder, name)
        urls = {
            f"{name}_URL": f"{sink.url}/{name.lower()}"
            for name in ("SLACK", "ATTESTER", "HEARTBEAT", "PAGERDUTY", "LEDGER")
        }
        own = {
            "RPC_URL": chain.url,
            "FAR_RPC_URL": (far or chain).url,
            "HOT_KEY": HOT_KEY,
            "PAGERDUTY_KEY": "k" * 32,
        }
        rig.variables = read_environment(rig.folder / ".env") | rig.variables | urls | own
        file = load_project(rig.folder / "rflow.yaml", rig.variables)
        assert file.warnings == []
        await rig.database.transact(applying.apply, file, actor="test")
        await rig.sql("DELETE FROM rflow.schedules")  # the tests say when it is time
        await rig.start(*services)
        miners.extend(asyncio.create_task(keep_mining(each)) for each in filter(None, (chain, far)))

    async def keep_mining(each):
        while True:
            await asyncio.sleep(0.25)
            each.mine()

    yield launch
    for miner in miners:
        miner.cancel()


def held(token, holder):
    return token.functions.balanceOf(holder).call()
