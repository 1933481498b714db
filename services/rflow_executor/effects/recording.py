"""The effects of one rehearsed run, which are recorded and never caused."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from rflow_chain.errors import ChainError
from rflow_chain.sandbox import Sandbox
from rflow_channels.alert import Alert
from rflow_engine.lineages import step_keys
from rflow_engine.rehearsals.rehearsing import Mock
from rflow_executor.effects.http import Reply, Request
from rflow_executor.effects.live import Effects, Reader
from rflow_journal.documents import RehearsedRequest
from rflow_project.expressions import templates
from rflow_project.expressions.sandbox import Expression
from rflow_project.models.project import Project
from rflow_values import exact_json
from rflow_values.errors import BadValue


@dataclass(frozen=True)
class RecordingEffects(Effects):
    mocks: dict[str, list[Mock]]
    notes: dict[str, None]  # what the report must own up to, each once
    sandboxes: dict[str, Sandbox]
    calls: list[RehearsedRequest] = field(default_factory=list)
    notices: list[tuple[str, Alert]] = field(default_factory=list)
    _asked: Counter[str] = field(default_factory=Counter)

    def mock(self, step_key: str) -> Mock | None:
        """The step's next mock: each in turn, and then the last one again."""
        replies = self.mocks.get(step_key) or self.mocks.get(step_keys.step_id_of(step_key))
        self._asked[step_key] += 1
        return replies[min(self._asked[step_key], len(replies)) - 1] if replies else None

    async def fetch(self, request: Request) -> Reply:
        body: Any = request.body and request.body.decode("utf-8", "surrogateescape")
        with suppress(BadValue):
            body = body and exact_json.loads_untrusted(body)
        self.calls.append(
            RehearsedRequest(step_id=request.step_key, method=request.method, url=str(request.url), body=body)
        )
        if (mock := self.mock(request.step_key)) is None:
            step_id = step_keys.step_id_of(request.step_key)
            self.notes[f"step {step_id} has no mock, so it was answered 200 with an empty object"] = None
            mock = Mock()
        is_text = isinstance(mock.body, str)
        headers = {"content-type": "text/plain" if is_text else "application/json"} | {
            name.lower(): value for name, value in mock.headers.items()
        }
        return Reply(mock.status, headers, mock.body if is_text else exact_json.dumps(mock.body))

    async def deliver(self, project: Project, channel: str, alert: Alert) -> None:
        self.notices.append((channel, alert))

    def reader(self, project: Project, network: str) -> Reader:
        project.network(network)
        return self.sandboxes[network]

    def secret(self, project: Project, name: str) -> str:
        """A placeholder for the secret, which is a URL if a call's URL starts with it."""
        urls = [
            url
            for workflow in project.workflows.values()
            for step in workflow.steps
            for url in step.action.urls
        ]
        starts = [templates.parse(url.strip())[0] for url in urls]
        is_url = any(
            isinstance(start, Expression) and ("secrets", name) in start.references for start in starts
        )
        return f"https://secret.invalid/{name}" if is_url else f"secret-{name}"


async def sandboxes_for(
    effects: Effects, project: Project, networks: set[str], trigger: dict[str, Any], notes: dict[str, None]
) -> dict[str, Sandbox]:
    """A sandbox for each network: the trigger's at the trigger's block, and the others at the head."""
    found = {}
    for name in networks & project.networks.keys():
        node = effects.nodes.get(project, name)
        base = None
        if trigger.get("network") == name:
            try:
                await node.balance("0x" + "00" * 20, trigger["block_number"])
                base = await node.header(trigger["block_number"])
            except ChainError:
                notes[
                    f"the node of {name} lacks the state of these blocks, so reads and sends used today's"
                ] = None
        found[name] = Sandbox(node, base or await node.head())
    return found
