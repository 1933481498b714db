"""The servers that all sequences share. Starting them anew for each would cost more than its work."""

from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from rflow.functions import server
from rflow.local.anvil import running_anvil
from rflow_sdk import Context, Fail, Functions, Retry
from tests.integration.model.chains import Chain
from tests.integration.model.journal import Journal
from tests.integration.model.receiver import Receiver
from tests.integration.model.services import Services
from tests.support.carriers import SPARE_KEY
from tests.support.chain import HOT_KEY
from tests.support.deposits import PHRASE
from tests.support.safe_service import API_KEY
from tests.support.sink import serving
from tests.support.webhooks import SECRET

APPROVERS = ("ann", "ben", "cat")
HOOK_SECRET = "the-secret-of-the-hooks"


def token_of(name):
    return f"the-token-of-{name}"


@dataclass
class Stack:
    folder: Path
    variables: dict
    journal: Journal
    chains: dict
    receiver: Receiver
    services: Services

    async def reset(self):
        await self.services.stop()
        await self.journal.reset()
        self.receiver.reset()
        for chain in self.chains.values():
            await chain.reset(self.journal.now)


def _functions_of(receiver):
    functions = Functions()

    @functions.step
    async def post(tag: str, context: Context):
        status, body = receiver.take(tag, context.idempotency_key)
        if status != 200:
            raise {400: Fail, 503: Retry, 502: ConnectionError}[status]("as it was told to")
        return body

    return functions


@asynccontextmanager
async def running_stack(database_url, folder):
    variables = {
        "DATABASE_URL": database_url,
        "RFLOW_TOKEN": token_of("admin"),
        "HOT_KEY": HOT_KEY,
        "SPARE_KEY": SPARE_KEY,
        "SAFE_KEY": API_KEY,
        "PHRASE": PHRASE,
        "HOOK_SECRET": HOOK_SECRET,
        **{f"{name.upper()}_TOKEN": token_of(name) for name in APPROVERS},
    }
    async with AsyncExitStack() as exits:
        session = await exits.enter_async_context(aiohttp.ClientSession())
        chains = {}
        for name, chain_id in (("main", 31337), ("far", 777)):
            options = ("--accounts", "1", "--no-mining", "--chain-id", str(chain_id))
            chains[name] = Chain(name, chain_id, exits.enter_context(running_anvil(*options)), session)
            await chains[name].deploy()
        receiver = Receiver()
        receiver.url = await exits.enter_async_context(serving(receiver.handle))
        port = await exits.enter_async_context(
            server.serving(_functions_of(receiver), HOOK_SECRET, "127.0.0.1", 0)
        )

        async def safe_service(request):
            return await chains["main"].service.handle(request)

        variables |= {
            "FUNCTIONS_URL": f"http://127.0.0.1:{port}",
            "SAFE_SERVICE": await exits.enter_async_context(serving(safe_service)),
            "CALLBACK_URL": f"{receiver.url}/callbacks",
            "CALLBACK_SECRET": SECRET,
        }
        journal = Journal()
        await journal.open(database_url)
        exits.push_async_callback(journal.close)
        services = Services(journal, variables)
        exits.push_async_callback(services.close)
        exits.push_async_callback(services.stop)
        yield Stack(folder, variables, journal, chains, receiver, services)
