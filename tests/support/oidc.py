"""A deployment whose people sign in through a real OpenID Connect provider."""

import asyncio
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import httpx

from rflow.local import npm
from tests.support.projects import merge

SECRET = "the-client-secret-0123456789"
ROLES = {"treasury": ["approver"], "oncall": ["operator"], "Support@Example.com": "viewer"}


def account(name, *groups, **claims):
    return {"email": f"{name}@example.com", "email_verified": True, "groups": list(groups), **claims}


ACCOUNTS = {
    "first": account("first", "treasury", "oncall"),
    "second": account("second", "treasury"),
    "third": account("third", "treasury"),
    "support": account("support"),
    "outsider": account("outsider", "sales"),
}


class Provider:
    def __init__(self, rig, issuer):
        self.rig, self.issuer = rig, issuer

    def config(self, roles=ROLES):
        oidc = {
            "issuer": self.issuer,
            "client_id": "rflow",
            "client_secret": "${OIDC_SECRET}",
            "roles": roles,
        }
        return {"config": {"oidc": oidc, "console_url": self.rig.urls["admin"]}}

    async def control(self, **settings):
        (await self.rig.api.post(f"{self.issuer}/control", json=settings)).raise_for_status()

    async def sign_in(self, name):
        """A client with a browser's cookies, and the URL at which the provider and admin have left it."""
        origin = self.rig.urls["admin"]
        client = httpx.AsyncClient(
            base_url=f"{origin}/v1", follow_redirects=True, headers={"Rflow-Console": "1"}, verify=False
        )
        asking = await client.get(f"{origin}/auth/start")
        return client, (await client.post(asking.url, data={"account": name})).url


@asynccontextmanager
async def signing_in(rig, *overlays, services=("executor",)):
    """Starts the rig with this project. The provider must know admin's address, so that comes first."""
    modules = npm.installed("oidc-provider", "8.8.1")
    rig.variables["OIDC_SECRET"] = SECRET
    await rig.apply(*overlays)
    await rig.start("admin", *services)
    script = Path(__file__).with_name("oidc_provider.mjs")
    command = [
        "node",
        script,
        modules,
        SECRET,
        f"{rig.urls['admin']}/auth/callback",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            line = await asyncio.to_thread(
                next, (line for line in process.stdout if line.startswith("issuer ")), ""
            )
            provider = Provider(rig, line.split()[1])
            await provider.control(accounts=ACCOUNTS)
            await rig.apply(merge({}, *overlays, provider.config()))
            yield provider
        finally:
            process.kill()
