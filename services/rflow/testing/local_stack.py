"""A project on new local chains and a new Postgres. None of the developer's keys or secrets is used."""

import asyncio
import tempfile
import threading
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aiohttp import web
from eth_account import Account
from eth_account.hdaccount import generate_mnemonic
from eth_account.types import Language
from web3 import Web3

from rflow.demo.chain import connect, deploy_contracts
from rflow.local.anvil import running_anvil
from rflow.local.ports import free_ports_from
from rflow.stack import running_stack
from rflow.testing import localizing
from rflow.testing.localizing import Places
from rflow_project.environment import read_environment
from rflow_project.loading import load_project, read_document
from rflow_sdk.callbacks import Callback
from rflow_sdk.client import Client
from rflow_sdk.operations import parse
from rflow_values import exact_json

_FUNDS = 10**24
_NOT_SHARED = ("rflow.yaml", ".env", ".rflow")


@dataclass(frozen=True)
class LocalStack:
    url: str
    token: str = field(repr=False)
    client: Client
    chains: dict[str, Web3]
    """By network. Each has the contracts of `rflow chain`, and mines on each transaction and each second."""
    tokens: dict[str, Any]
    """The ERC-20 among those contracts, by network."""
    signers: dict[str, str]
    """The address of each. It holds native coin and that token."""
    callbacks: list[Callback]
    notices: list[dict[str, Any]]
    variables: dict[str, str] = field(repr=False)
    """With the secrets that were made up."""
    log: Path


@contextmanager
def local_stack(path: Path, given: Mapping[str, str]) -> Iterator[LocalStack]:
    """The stack has an event loop in a thread of its own, so that tests may be async or not."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    exits = AsyncExitStack()
    try:
        yield asyncio.run_coroutine_threadsafe(_start(exits, path, given), loop).result()
    finally:
        asyncio.run_coroutine_threadsafe(exits.aclose(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _start(exits: AsyncExitStack, path: Path, given: Mapping[str, str]) -> LocalStack:
    real = {*localizing.secret_variables(read_document(path)), "DATABASE_URL", "RFLOW_TOKEN"}
    variables = {
        name: value for name, value in read_environment(path.parent / ".env").items() if name not in real
    }
    file = load_project(path, {**variables, **given})
    urls = {
        name: exits.enter_context(
            running_anvil("--chain-id", str(each.chain_id), "--block-time", "1", "--mixed-mining")
        )
        for name, each in file.project.networks.items()
    }
    callbacks: list[Callback] = []
    notices: list[dict[str, Any]] = []
    inbox = await exits.enter_async_context(_running_inbox(callbacks, notices))
    port = free_ports_from(5)
    places = Places(urls, f"http://127.0.0.1:{port}", f"http://127.0.0.1:{port + 4}", inbox)
    document = localizing.localized(file.document, places, given)
    accounts = {name: Account.create() for name in (*file.project.keys, *file.project.safes)}
    variables |= {name: localizing.new_secret() for name in localizing.secret_variables(document)} | dict(
        given
    )
    variables |= {
        localizing.key_variable(document, name): each.key.to_0x_hex() for name, each in accounts.items()
    }
    variables |= {
        localizing.key_variable(document, name): generate_mnemonic(12, Language.ENGLISH)
        for name in file.project.hd_signers
    }
    signers = {name: account.address for name, account in accounts.items()}
    tokens = {name: _deploy_and_fund(url, list(signers.values())) for name, url in urls.items()}
    home = Path(exits.enter_context(tempfile.TemporaryDirectory(prefix="rflow-test-")))
    home.chmod(0o711)  # under root, Postgres runs as another user
    for entry in path.resolve().parent.iterdir():  # for the project's functions, and what those read
        if entry.name not in _NOT_SHARED:
            (home / entry.name).symlink_to(entry)
    (home / "rflow.yaml").write_text(exact_json.dumps(document))
    log = home / ".services.log"
    try:
        stack = await exits.enter_async_context(
            running_stack(
                home / "rflow.yaml", variables, "127.0.0.1", port, exits.enter_context(log.open("wb"))
            )
        )
    except Exception as error:
        error.add_note(log.read_text()[-3000:])
        raise
    client = exits.enter_context(Client(stack.url, stack.token))
    chains = {name: connect(url) for name, url in urls.items()}
    return LocalStack(
        stack.url, stack.token, client, chains, tokens, signers, callbacks, notices, variables, log
    )


def _deploy_and_fund(url: str, addresses: list[str]) -> Any:
    token = deploy_contracts(url)["Token"]
    web3 = token.w3
    for address in addresses:
        web3.manager.request_blocking("anvil_setBalance", [address, hex(_FUNDS)])
        sent = token.functions.transfer(address, _FUNDS).transact({"from": web3.eth.accounts[0]})
        web3.eth.wait_for_transaction_receipt(sent, poll_latency=0.02)
    return token


@asynccontextmanager
async def _running_inbox(callbacks: list[Callback], notices: list[dict[str, Any]]) -> AsyncIterator[str]:
    async def take_callback(request: web.Request) -> web.Response:
        callbacks.append(parse(Callback, exact_json.loads(await request.read())))
        return web.Response()

    async def take_notice(request: web.Request) -> web.Response:
        notices.append({"channel": request.match_info["channel"], **await request.json()})
        return web.Response()

    app = web.Application()
    app.add_routes([web.post("/callbacks", take_callback), web.post("/notices/{channel}", take_notice)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
