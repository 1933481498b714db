"""The effects of one rehearsed run, which are recorded and never caused."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from rflow_chain.errors import ChainError
from rflow_chain.sandbox import Sandbox
from rflow_channels.alert import Alert
from rflow_engine.lineages import step_keys
from rflow_engine.rehearsals.rehearsing import Mock
from rflow_executor.effects.base import Lookups, Reader, StepEffects
from rflow_executor.effects.functions import FunctionsDown
from rflow_executor.effects.http import Reply, Request
from rflow_executor.effects.live import Effects
from rflow_journal.documents import RehearsedRequest
from rflow_project.expressions import templates
from rflow_project.expressions.sandbox import Expression
from rflow_project.models.project import Project
from rflow_runtime.secrets import SIGNAL_MARK
from rflow_values import exact_json
from rflow_values.errors import BadValue
from rflow_values.function_calls import FunctionCall, FunctionReply


@dataclass
class RecordingEffects(StepEffects):
    outside: Lookups
    mocks: dict[str, list[Mock]]
    notes: dict[str, None]  # what the report must own up to, each once
    sandboxes: dict[str, Sandbox]
    calls: list[RehearsedRequest] = field(default_factory=list)
    notices: list[tuple[str, Alert]] = field(default_factory=list)
    _asked: Counter[str] = field(default_factory=Counter)

    @property
    def lookups(self) -> Lookups:
        return self.outside

    def mock(self, step_key: str, *, is_a_look: bool = False) -> Mock | None:
        """The step's next mock: each in turn, and then the last one again. A look does not use it up."""
        own = step_keys.step_id_of(step_key)
        if step_keys.is_undo(step_key):  # it must not get the mock of the step that it undoes
            own += step_key[step_key.rindex("/undo") :]
        replies = self.mocks.get(step_key) or self.mocks.get(own)
        asked = self._asked[step_key]
        self._asked[step_key] += not is_a_look
        return replies[min(asked, len(replies) - 1)] if replies else None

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

    async def call_function(self, project: Project, call: FunctionCall, timeout: float) -> FunctionReply:
        """A mock if there is one, and else the real result of a pure function."""
        key = call["step_id"]
        if (mock := self.mock(key)) is None:
            try:
                reply = await self.outside.call_function(project, call | {"only_if_pure": True}, timeout)
            except FunctionsDown as error:  # a live run would wait for it
                return FunctionReply(outcome="fail", is_pure=True, message=str(error))
            if reply["outcome"] != "not_pure":
                return reply
            self.notes[
                f"step {step_keys.step_id_of(key)} is not pure and has no mock, so its result was null"
            ] = None
            mock = Mock()
        self.calls.append(
            RehearsedRequest(step_id=key, method="PYTHON", url=call["function"], body=call["args"])
        )
        if mock.error is not None:
            return FunctionReply(outcome="fail", is_pure=False, message=mock.error)
        return FunctionReply(outcome="returned", is_pure=False, result=mock.result)

    def signal_url(self, project: Project, lineage_id: UUID, name: str) -> str:
        return f"https://signal.invalid/{name}/{SIGNAL_MARK}{0:064}"  # withheld from later steps, as a real one is

    def mocked_read(self, step_key: str) -> Mock | None:
        return self.mock(step_key)

    def reader(self, project: Project, network: str) -> Reader:
        project.network(network)
        if network not in self.sandboxes:
            raise BadValue("there is no node to read from. Give this step a mock, such as {result: 5}.")
        return self.sandboxes[network]

    def secret(self, project: Project, name: str) -> str:
        """A placeholder for the secret, which is a URL if a call's URL starts with it."""
        urls = [
            url
            for workflow in project.workflows.values()
            for action in workflow.actions
            for url in action.urls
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
