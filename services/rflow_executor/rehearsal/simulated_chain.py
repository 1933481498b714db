"""The surroundings of a rehearsed run: real nodes that only simulate, and a journal that is only read."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from rflow_chain.errors import Meaning, NodeError
from rflow_chain.simulation import Fails
from rflow_chain.tokens import BALANCE_OF
from rflow_engine.memory.base import Found
from rflow_engine.memory.stored import read_state
from rflow_engine.sends import sweeps
from rflow_engine.sends.events import decoded_events
from rflow_engine.sends.policy import Directory
from rflow_engine.sends.trials import simulation_error, trial_of
from rflow_engine.sets import members
from rflow_engine.workflows.definitions import Revision
from rflow_executor.effects.recording import RecordingEffects
from rflow_executor.rehearsal.past_logs import PastLogs
from rflow_executor.rehearsal.simulated_waits import conclude_wait
from rflow_journal.address_sets import Member
from rflow_journal.database import Database
from rflow_journal.documents import ErrorRecord, SendOutput
from rflow_journal.sends import NewSend
from rflow_journal.stored_values import Address
from rflow_journal.waits import NewWait, WaitResult
from rflow_project.expressions.set_questions import Question
from rflow_project.models.events import NO_HASH
from rflow_values.errors import BadValue


@dataclass(frozen=True)
class RehearsalContext:
    """What the runs of one rehearsal share."""

    database: Database
    revision: Revision
    past_logs_by_network: dict[str, PastLogs]


@dataclass(frozen=True)
class SimulatedChain:
    shared: RehearsalContext
    recording: RecordingEffects

    async def send(self, send: NewSend) -> tuple[SendOutput | None, ErrorRecord | None]:
        """The send's output or its error, as the sandbox decides it."""
        project = self.shared.revision.project
        sandbox = self.recording.sandboxes[send.network]
        effect = await sandbox.send(trial_of(send), project.custom_errors)
        if isinstance(effect, Fails):
            return None, simulation_error(effect)
        head = await sandbox.head()
        output = SendOutput(
            tx_hash=NO_HASH,
            block_number=head.number,
            gas_used=effect.gas_used,
            fee=effect.gas_used * (head.base_fee or 0),
            events=decoded_events(project, effect.logs or ()),
        )
        return output, None

    async def directory(self, send: NewSend) -> Directory:
        return await self.shared.database.transact(
            Directory.load, self.shared.revision.project, send.network, [send]
        )

    async def holdings(self, sweep: NewSend) -> int | None:
        sandbox = self.recording.sandboxes[sweep.network]
        block = (await sandbox.head()).number
        if sweeps.is_of_coin(sweep):
            return await sandbox.balance(sweep.sender, block)
        try:
            reply = await sandbox.call(sweep.to, BALANCE_OF.encode_call([sweep.sender]), block)
            return int(BALANCE_OF.decode_result(reply))
        except (NodeError, BadValue) as error:
            if isinstance(error, NodeError) and error.meaning != Meaning.REVERTED:
                raise
            return None

    async def find_members(self, questions: Collection[Question]) -> dict[Question, Member]:
        return await self.shared.database.transact(members.find, questions)

    async def wait(self, wait: NewWait, scope: dict[str, Any]) -> WaitResult:
        shared = self.shared
        return await conclude_wait(
            wait,
            shared.revision.project,
            self.recording,
            shared.past_logs_by_network,
            scope,
            self.find_members,
        )

    async def state(self, address: Address) -> Found | None:
        return await self.shared.database.transact(read_state, address)
