"""Asks the chain whether the logs that a send rests on still stand. The indexer may not have noticed yet."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from uuid import UUID

from rflow_engine.lineages import step_keys
from rflow_executor.sending.turn import Turn
from rflow_journal.sends import Send
from rflow_journal.source_logs import SourceLog
from rflow_values.errors import RflowError


class LogStatus(Enum):
    """How a log that a send rests on stands, from best to worst."""

    CONFIRMED = auto()
    UNCONFIRMED = auto()  # it is short of its confirmations, or its network does not answer
    BLOCK_REPLACED = auto()  # its block has been replaced, and the indexer has yet to say what became of it
    REMOVED = auto()


async def log_statuses(
    turn: Turn, found: Sequence[Send], logs_by_lineage: Mapping[UUID, Sequence[SourceLog]]
) -> dict[UUID, LogStatus]:
    """The status of the worst-off log that each send rests on."""
    rests_on = {
        send.id: () if step_keys.is_undo(send.step_key) else logs_by_lineage[send.lineage_id]
        for send in found
    }
    by_chain: dict[int, list[SourceLog]] = {}
    for source_log in (
        source_log for own in rests_on.values() for source_log in own if not source_log.gone_at
    ):
        by_chain.setdefault(source_log.chain_id, []).append(source_log)
    judged: dict[tuple[UUID, str], LogStatus] = {}
    for chain_id, present in by_chain.items():
        try:
            verdicts = await _judge(turn, chain_id, present)
        except RflowError:
            if chain_id == turn.chain_id:
                raise
            verdicts = [LogStatus.UNCONFIRMED] * len(present)
        judged |= {
            (source_log.lineage_id, source_log.identity): verdict
            for source_log, verdict in zip(present, verdicts, strict=True)
        }
    return {
        send_id: max(
            (
                judged.get((source_log.lineage_id, source_log.identity), LogStatus.REMOVED)
                for source_log in own
            ),
            key=lambda log_status: log_status.value,
            default=LogStatus.CONFIRMED,
        )
        for send_id, own in rests_on.items()
    }


async def _judge(turn: Turn, chain_id: int, present: Sequence[SourceLog]) -> list[LogStatus]:
    """The status of each of these logs, by the hash that its block's height has now."""
    project = turn.revision.project
    if (name := project.network_name(chain_id)) is None:
        return [LogStatus.CONFIRMED] * len(present)
    node = turn.nodes.get(project, name)
    head = turn.head if chain_id == turn.chain_id else await node.head()
    headers = await node.headers(
        source_log.block_number for source_log in present if source_log.block_number < head.number
    ) | {head.number: head}
    heights = {
        depth: await node.confirmed_height(head, depth)
        for depth in {source_log.depth for source_log in present}
    }

    def judge(source_log: SourceLog) -> LogStatus:
        if (
            source_log.block_number not in headers
            or headers[source_log.block_number].hash != source_log.block_hash
        ):
            return LogStatus.BLOCK_REPLACED
        return (
            LogStatus.CONFIRMED
            if source_log.block_number <= heights[source_log.depth]
            else LogStatus.UNCONFIRMED
        )

    return [judge(source_log) for source_log in present]
