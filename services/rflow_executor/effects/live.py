"""The real outside."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

import aiohttp

from rflow_chain.safes.service import SafeService
from rflow_channels.alert import Alert
from rflow_executor.effects import functions, token_decimals
from rflow_executor.effects.base import Lookups, Reader, StepEffects
from rflow_executor.effects.http import Reply, Request, exchange
from rflow_journal.documents import TokenTotal
from rflow_project.models.project import Project
from rflow_project.models.signers import Safe
from rflow_runtime import channels, secrets, signal_urls
from rflow_runtime.keys import Keyring
from rflow_runtime.nodes import Nodes
from rflow_values.function_calls import CALL_PATH, FunctionCall, FunctionReply


@dataclass
class Effects(StepEffects):
    variables: Mapping[str, str]
    http: aiohttp.ClientSession
    nodes: Nodes
    keys: Keyring

    @property
    def lookups(self) -> Lookups:
        return self

    def key_addresses(self) -> list[str]:
        return self.keys.addresses

    async def fetch(self, request: Request) -> Reply:
        return await exchange(self.http, request)

    async def deliver(self, project: Project, channel: str, alert: Alert) -> None:
        await channels.deliver(self.http, self.variables, project, channel, alert)

    async def call_function(self, project: Project, call: FunctionCall, timeout: float) -> FunctionReply:
        reply: FunctionReply = await functions.post(
            self.http, self.variables, project, CALL_PATH, call, timeout
        )
        return reply

    def signal_url(self, project: Project, lineage_id: UUID, name: str) -> str:
        return signal_urls.url_for(project.config, self.variables, lineage_id, name)

    def signer_address(self, project: Project, name: str) -> str:
        return self.keys.get(project, name).address

    def safe_service(self, name: str, safe: Safe) -> SafeService:
        field = f"signers.{name}.safe"
        url = secrets.resolve(safe.service or "", f"{field}.service", self.variables, public_if_literal=True)
        api_key = safe.api_key and secrets.resolve(safe.api_key, f"{field}.api_key", self.variables)
        return SafeService(self.http, url, api_key)

    async def block_time(self, project: Project, network: str, number: int) -> datetime:
        header = await self.nodes.get(project, network).header(number)
        return datetime.fromtimestamp(header.timestamp, UTC)

    async def with_decimals(self, project: Project, totals: list[TokenTotal]) -> list[TokenTotal]:
        return await token_decimals.with_decimals(self.nodes, project, totals)

    def reader(self, project: Project, network: str) -> Reader:
        return self.nodes.get(project, network)

    def secret(self, project: Project, name: str) -> str:
        return secrets.resolve(project.secrets[name], f"secrets.{name}", self.variables)
