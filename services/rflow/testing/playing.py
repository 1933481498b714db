"""`play`: one run through the executor's own step code, with nothing running."""

import asyncio
import os
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rflow.functions.loading import load_functions
from rflow_admin import mistakes
from rflow_chain.hexes import to_address
from rflow_engine.lineages import step_keys
from rflow_engine.rehearsals import rehearsing
from rflow_engine.rehearsals.rehearsing import Script
from rflow_engine.runs.endings import Ending
from rflow_executor.effects.recording import RecordingEffects
from rflow_executor.rehearsal.offline import OfflineLookups, play_offline
from rflow_executor.rehearsal.simulated_run import SimulatedRun
from rflow_journal import sends
from rflow_project.environment import read_environment
from rflow_project.loading import load_project
from rflow_sdk.functions import Functions
from rflow_sdk.plain import to_plain
from rflow_values import exact_json
from rflow_values.errors import BadValue, declared
from rflow_values.function_calls import FunctionCall, FunctionReply


@dataclass(frozen=True)
class PlayedError:
    kind: str
    message: str
    step_id: str | None


@dataclass(frozen=True)
class PlayedSend:
    step_id: str
    network: str
    signer: str
    to: str
    value: int
    contract: str | None
    function: str | None
    """Its name alone."""
    args: dict[str, Any] | None
    data: str
    needs_approval: bool


@dataclass(frozen=True)
class PlayedCall:
    """An HTTP request. For a function that was mocked, the method is PYTHON and the URL is its name."""

    step_id: str
    method: str
    url: str
    body: Any


@dataclass(frozen=True)
class PlayedNotice:
    channel: str
    severity: str
    message: str


@dataclass(frozen=True)
class Played:
    status: str
    output: Any
    error: PlayedError | None
    steps: dict[str, Any]
    """The output of each step that has one, as `steps` has it in an expression."""
    sends: list[PlayedSend]
    calls: list[PlayedCall]
    notices: list[PlayedNotice]


def play(
    path: str | os.PathLike[str],
    workflow: str,
    trigger: Mapping[str, Any] | None = None,
    mocks: Mapping[str, Any] | None = None,
    *,
    vars: Mapping[str, Any] | None = None,
    matrix: Mapping[str, Any] | None = None,
    signers: Mapping[str, str] | None = None,
    variables: Mapping[str, str] | None = None,
    now: datetime | None = None,
    sets: Mapping[str, Collection[str]] | None = None,
) -> Played:
    """Plays one run to its end, on a clock that skips. Raises for a file, a trigger or a mock that is wrong."""
    file = Path(path)
    project = load_project(file, read_environment(file.parent / ".env") | dict(variables or {})).project
    for section, given in ((project.vars, vars), (project.signers, signers), (project.address_sets, sets)):
        for name in given or ():
            declared(section, name, "name")
    project = project.model_copy(update={"vars": project.vars | to_plain(vars or {})})
    try:
        script = Script(workflow=workflow, trigger=to_plain(trigger or {}), mocks=to_plain(mocks or {}))
    except ValidationError as error:
        raise BadValue(
            mistakes.describe([{**each, "loc": ("", *each["loc"])} for each in error.errors()])
        ) from None
    rehearsing.project_for(project, script)
    moment = now.astimezone(UTC) if now else datetime.now(UTC)
    addresses = {name: to_address(address) for name, address in (signers or {}).items()}
    members = {name: [to_address(each).lower() for each in own] for name, own in (sets or {}).items()}
    # Imported here, so that a mistake in the module comes to the caller as it is.
    calls_functions = any(action.called_function for action in project.workflows[workflow].actions)
    functions = (
        load_functions(file.parent, project.functions.module)
        if project.functions and calls_functions
        else Functions()
    )
    lookups = OfflineLookups(moment, partial(_call_function, functions), addresses)
    effects = RecordingEffects(lookups, script.mocks, {}, {})
    # In a thread of its own, since the caller may be an async test.
    with ThreadPoolExecutor(1) as thread:
        playing = play_offline(project, script, to_plain(matrix), effects, moment, members)
        ending, simulated = thread.submit(asyncio.run, playing).result()
    return _played(ending, simulated, effects)


async def _call_function(functions: Functions, call: FunctionCall) -> FunctionReply:
    """Arguments and the result pass through JSON, as they do between processes."""
    reply = await functions.answer(exact_json.loads(exact_json.dumps(call)))
    copy: FunctionReply = exact_json.loads(exact_json.dumps(reply))
    return copy


def _played(ending: Ending, simulated: SimulatedRun, effects: RecordingEffects) -> Played:
    error = ending.error
    asked = {request.step_key for request in simulated.approvals}
    return Played(
        status=ending.status.value,
        output=ending.output,
        error=error and PlayedError(str(error["kind"]), error["message"], error["step_id"]),
        steps={key: output for key, output in simulated.outputs.items() if "/" not in key},
        sends=[
            PlayedSend(
                step_id=send.step_key,
                network=send.network,
                signer=send.signer,
                to=send.to,
                value=send.value,
                contract=send.call["contract"],
                function=send.call["function"] and send.call["function"].partition("(")[0],
                args=send.call["args"],
                data=send.call["data"],
                needs_approval=(step_keys.list_of(send.step_key) or send.step_key) in asked,
            )
            for send in simulated.sends
            if sends.took_effect(send)
        ],
        calls=[PlayedCall(**call) for call in effects.calls],
        notices=[PlayedNotice(channel, alert.severity, alert.message) for channel, alert in effects.notices],
    )
