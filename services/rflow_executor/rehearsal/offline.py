"""Plays one run with nothing running: no journal, no node, no key and no secret."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from eth_utils.crypto import keccak

from rflow_chain.hexes import checksummed, to_hex
from rflow_engine.memory.base import Found
from rflow_engine.rehearsals import rehearsing
from rflow_engine.rehearsals.rehearsing import Mock, Script
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.sends.policy import Directory
from rflow_engine.workflows.definitions import Revision
from rflow_executor.effects.recording import RecordingEffects
from rflow_executor.rehearsal import records
from rflow_executor.rehearsal.simulated_run import SimulatedRun, refusal
from rflow_executor.rehearsal.simulated_waits import mocked_wait
from rflow_journal.address_sets import Member
from rflow_journal.documents import DecodedEvent, ErrorRecord, SendOutput, TokenTotal
from rflow_journal.sends import NewSend
from rflow_journal.stored_values import Address
from rflow_journal.waits import NewWait, WaitResult
from rflow_project.expressions.set_questions import Question
from rflow_project.models.base import to_amount
from rflow_project.models.events import NO_HASH
from rflow_project.models.project import Project
from rflow_values.errors import BadValue
from rflow_values.function_calls import FunctionCall, FunctionReply


@dataclass(frozen=True)
class OfflineLookups:
    moment: datetime
    call_locally: Callable[[FunctionCall], Awaitable[FunctionReply]]
    addresses: Mapping[str, str]  # by signer. Any other gets one that is made from its name

    def signer_address(self, project: Project, name: str) -> str:
        return self.addresses.get(name) or checksummed(to_hex(keccak(text=name)[:20]))

    def key_addresses(self) -> list[str]:
        return []

    async def block_time(self, project: Project, network: str, number: int) -> datetime:
        return self.moment

    async def with_decimals(self, project: Project, totals: list[TokenTotal]) -> list[TokenTotal]:
        return totals

    async def call_function(self, project: Project, call: FunctionCall, timeout: float) -> FunctionReply:
        return await self.call_locally(call)


@dataclass(frozen=True)
class _NoChain:
    project: Project
    effects: RecordingEffects
    trigger: Mapping[str, Any]
    sets: Mapping[str, Collection[str]]  # their addresses, in lower case

    async def send(self, send: NewSend) -> tuple[SendOutput | None, ErrorRecord | None]:
        """A send succeeds, unless its mock has an `error`."""
        mock = self.effects.mock(send.step_key) or Mock()
        if mock.error is not None:
            return None, error_record(ErrorKind.REVERTED, f"the simulation reverted: {mock.error}")
        events = [
            DecodedEvent(name=each.name, address=each.address or send.to, args=each.args)
            for each in mock.events
        ]
        return SendOutput(tx_hash=NO_HASH, block_number=0, gas_used=0, fee=0, events=events), None

    async def directory(self, send: NewSend) -> Directory:
        directory = Directory.fixed(self.project, send.network)
        ends = {send.to.lower(), send.recipient.lower()}
        directory.add_members(
            await self.find_members(
                [Question(name, each) for name in self.project.address_sets for each in ends]
            )
        )
        return directory

    async def holdings(self, sweep: NewSend) -> int:
        """Its mock's `result`, or else the trigger's amount."""
        mock = self.effects.mock(sweep.step_key, is_a_look=True)
        return to_amount(mock.result if mock and mock.result is not None else self.trigger.get("amount", 0))

    async def find_members(self, questions: Collection[Question]) -> dict[Question, Member]:
        """The trigger's recipient counts as one of each derived set, unless the set is given."""
        recipient = [str(self.trigger.get("to")).lower()]
        derived = self.project.derived_sets.values()
        return {
            question: Member(*question, key=None, index=0 if question.set_name in derived else None)
            for question in questions
            if question.address
            in self.sets.get(question.set_name, recipient if question.set_name in derived else ())
        }

    async def wait(self, wait: NewWait, scope: dict[str, Any]) -> WaitResult:
        return mocked_wait(wait, self.project, self.effects.mock(wait.step_key) or Mock(timed_out=True), 0)

    async def state(self, address: Address) -> Found | None:
        return None


async def play_offline(
    project: Project,
    script: Script,
    matrix: dict[str, Any] | None,
    effects: RecordingEffects,
    moment: datetime,
    sets: Mapping[str, Collection[str]],
) -> tuple[Ending, SimulatedRun]:
    """How the run ends, compensations included. Without a `matrix`, it has the first combination."""
    firing = rehearsing.made_up_firing(project, script, {}, moment)
    combinations = firing.combinations or project.workflows[script.workflow].combinations
    chosen = next((each for each in combinations if (matrix or {}).items() <= each.items()), None)
    if chosen is None:
        raise BadValue(f"the matrix of {script.workflow} has no such combination")
    revision = Revision(1, project)
    run = records.running(revision, script.workflow, firing, chosen, moment)
    simulated = SimulatedRun(revision, effects, _NoChain(project, effects, firing.trigger, sets), run)
    ending = await refusal(project, effects, simulated.find_members, firing, run) or await simulated.play()
    return await simulated.roll_back(ending) if ending.rolls_back else ending, simulated
