import asyncio

import aiohttp
import pytest

from rflow_admin.sign_in import provider
from rflow_project.models.config import Oidc
from rflow_runtime.http import http_session


async def call(url, variables):
    async with http_session(variables) as session:
        with pytest.raises(aiohttp.ClientError):
            await session.post(url)


async def sign_in(url, variables):
    oidc = Oidc(issuer=url, client_id="rflow", client_secret="${SECRET}", roles={"ops": "viewer"})
    with pytest.raises(provider.SignInFailed):
        await provider.begin(oidc, variables | {"SECRET": "a-client-secret"}, url, "")


@pytest.mark.parametrize("reach", [call, sign_in])
@pytest.mark.parametrize(("exempt", "is_tunnelled"), [("", True), ("example.com, 127.0.0.1", False)])
async def test_https_goes_through_the_proxy_unless_its_host_is_exempt(reach, exempt, is_tunnelled):
    first_bytes = []

    async def hang_up(reader, writer):
        first_bytes.append((writer.get_extra_info("sockname")[1], await reader.read(1000)))
        writer.close()

    async with (
        await asyncio.start_server(hang_up, "127.0.0.1", 0) as proxy,
        await asyncio.start_server(hang_up, "127.0.0.1", 0) as target,
    ):
        proxy_port, port = (server.sockets[0].getsockname()[1] for server in (proxy, target))
        variables = {"HTTPS_PROXY": f"http://ann:pass-word@127.0.0.1:{proxy_port}", "NO_PROXY": exempt}
        await reach(f"https://127.0.0.1:{port}/", variables)
    ((reached, said),) = first_bytes
    assert reached == (proxy_port if is_tunnelled else port)
    assert (
        said.startswith(f"CONNECT 127.0.0.1:{port}".encode()) and b"Proxy-Authorization" in said
    ) is is_tunnelled
