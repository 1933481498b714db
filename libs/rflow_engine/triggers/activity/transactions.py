"""What a `transaction` trigger hears."""

from collections.abc import Sequence

from rflow_chain.abi.params import Undecodable
from rflow_chain.activity.records import CALL, Heard
from rflow_chain.hexes import to_hex
from rflow_chain.records import Log
from rflow_engine.triggers.activity import parties
from rflow_engine.triggers.activity.parties import Ends, Match
from rflow_engine.triggers.activity.source import ActivitySource, Blocks
from rflow_engine.triggers.firings import Firing
from rflow_journal.database import Database
from rflow_project.models.project import Project
from rflow_project.triggers.transaction import REVERTED, SUCCESS, TransactionTrigger


class TransactionSource(ActivitySource):
    trigger: TransactionTrigger

    def __init__(self, project: Project, trigger: TransactionTrigger) -> None:
        self.trigger = trigger
        self._chain_id = project.network(trigger.network).chain_id
        self._addresses = None
        functions = []
        if trigger.contract:
            self._addresses = {
                each.lower() for each in project.deployment(trigger.contract, trigger.network).addresses
            }
            functions = list(project.contract(trigger.contract).interface.functions)
        self._only = trigger.heard_function(project)
        self._functions = {
            function.selector: function for function in ([self._only] if self._only else functions)
        }

    @property
    def origins(self) -> list[tuple[str, set[str] | None]]:
        return [(CALL, self._addresses)]

    def _is_wanted(self, to: str | None, selector: str) -> bool:
        is_its = self._addresses is None or to in self._addresses
        return is_its and (self._only is None or selector == to_hex(self._only.selector))

    def ends_of(self, log: Log) -> Ends | None:
        is_wanted = log.topics[0] == CALL and self._is_wanted(log.address, to_hex(log.data[32:36]))
        return (log.topics[1], log.address) if is_wanted else None

    def call_in(self, data: bytes) -> dict[str, object]:
        """The name and the arguments of the contract's function that the data calls. Raises Undecodable."""
        function = self._functions.get(data[:4])
        return {"function": function and function.name, "args": function and function.decode_call(data)}

    def firing(self, identity: str, log: Log, match: Match) -> Firing | None:
        status = SUCCESS if int(log.topics[2]) else REVERTED
        if self.trigger.status not in (status, "any"):
            return None
        data = log.data[32:]
        failure = None
        try:
            call = self.call_in(data)
        except Undecodable as error:
            # Anyone can send a contract rubbish, and each such dead letter would page somebody.
            if status == REVERTED and self._only:
                return None
            call = {"function": self._functions[data[:4]].name, "args": None}
            failure = str(error) if self._only else None
        own = {**call, "data": to_hex(data), "value": int.from_bytes(log.data[:32]), "status": status}
        firing = self._firing(identity, log, match, own)
        firing.undecodable = failure
        return firing

    async def heard(
        self, database: Database, logs: Sequence[Heard], blocks: Blocks
    ) -> list[tuple[Log, Firing]]:
        wanted = [tx for tx in blocks.transactions if self._is_wanted(tx.to, tx.data[:10])]
        if not wanted:
            return []
        watched = await database.transact(
            parties.matches, self.trigger, {(tx.sender, tx.to or "") for tx in wanted}
        )
        wanted = [tx for tx in wanted if (tx.sender, tx.to or "") in watched]
        made = await blocks.succeeded(wanted)
        calls = (tx.as_call(self._chain_id, succeeded=tx.hash in made) for tx in wanted)
        return [
            (log, firing)
            for identity, log in calls
            if (firing := self.firing(identity, log, watched[log.topics[1], log.address]))
        ]
