"""Asks the chain whether the facts that a send rests on still stand. The indexer may not have noticed yet."""

from collections.abc import Sequence
from enum import IntEnum, auto
from itertools import chain
from uuid import UUID

from rflow_engine.lineages import step_keys
from rflow_executor.sending.causes import Causes
from rflow_executor.sending.turn import AccountState, BaseTurn
from rflow_journal.sends import Send
from rflow_journal.source_logs import SourceLog
from rflow_journal.watched_blocks import WatchedBlock
from rflow_values.errors import RflowError

_Fact = SourceLog | WatchedBlock


class LogStatus(IntEnum):
    """How a log that a send rests on stands, from best to worst."""

    CONFIRMED = auto()
    UNCONFIRMED = auto()  # it is short of its confirmations, or its network does not answer
    BLOCK_REPLACED = auto()  # its block has been replaced, and the indexer has yet to say what became of it
    REMOVED = auto()


async def log_statuses(turn: BaseTurn, found: Sequence[Send], causes: Causes) -> dict[UUID, LogStatus]:
    """The status of the worst-off fact that each send rests on."""
    by_chain: dict[int, list[_Fact]] = {}
    logs: list[_Fact] = [log for own in causes.logs.values() for log in own if not log.gone_at]
    for fact in [*logs, *causes.blocks]:
        by_chain.setdefault(fact.chain_id, []).append(fact)
    of_logs: dict[UUID, LogStatus] = dict.fromkeys(causes.lost, LogStatus.REMOVED)
    of_blocks: dict[UUID, LogStatus] = {}
    for chain_id, facts in by_chain.items():
        try:
            verdicts = await _judge(turn, chain_id, facts)
        except RflowError:
            if chain_id == turn.chain_id:
                raise
            verdicts = [LogStatus.UNCONFIRMED] * len(facts)
        for fact, verdict in zip(facts, verdicts, strict=True):
            worst = of_logs if isinstance(fact, SourceLog) else of_blocks
            worst[fact.lineage_id] = max(verdict, worst.get(fact.lineage_id, verdict))

    def status_of(send: Send) -> LogStatus:
        if step_keys.is_undo(send.step_key) and send.lineage_id in causes.undoing_for_reorg:
            return LogStatus.CONFIRMED
        # A sweep that has lost its cause is raced, and its address must be able to pay for that.
        if send.is_top_up and (send.nonce is not None or step_keys.pays_for_noop(send.step_key)):
            return LogStatus.CONFIRMED
        sources = (of_logs, of_blocks) if send.nonce is None else (of_logs,)
        return max(source.get(send.lineage_id, LogStatus.CONFIRMED) for source in sources)

    return {send.id: status_of(send) for send in found}


async def of_turn(
    turn: BaseTurn, state: AccountState, unmined: Sequence[Send], queued: Sequence[Send]
) -> dict[UUID, LogStatus]:
    """The status of each of these sends and of the payments in them. A carrier's is that of its worst-off payment."""
    carried = {send.id: state.carried[send.id] for send in (*unmined, *queued) if send.id in state.carried}
    found = await log_statuses(turn, [*unmined, *chain(*carried.values()), *queued], state.causes)
    found |= {carrier_id: max(found[send.id] for send in own) for carrier_id, own in carried.items()}
    # No nonce is taken to execute a proposal that has been cancelled meanwhile.
    called_off = [send.id for send in queued if any(each.cancel for each in carried.get(send.id, ()))]
    return found | dict.fromkeys(called_off, LogStatus.REMOVED)


async def _judge(turn: BaseTurn, chain_id: int, facts: Sequence[_Fact]) -> list[LogStatus]:
    """The status of each of these facts, by the hash that its block's height has now."""
    project = turn.revision.project
    if (name := project.network_name(chain_id)) is None:
        return [LogStatus.CONFIRMED] * len(facts)
    node = turn.nodes.get(project, name)
    head = await turn.head_of(node)
    final = head.number - project.networks[name].max_reorg_depth
    watched = [fact for fact in facts if isinstance(fact, SourceLog) or fact.block_number >= final]
    headers = await node.headers(fact.block_number for fact in watched if fact.block_number < head.number)
    headers[head.number] = head
    depths = {fact.depth for fact in facts if isinstance(fact, SourceLog)}
    heights = {depth: await node.confirmed_height(head, depth) for depth in depths}

    def judge(fact: _Fact) -> LogStatus:
        stands = fact.block_number in headers and headers[fact.block_number].hash == fact.block_hash
        if not isinstance(fact, SourceLog):
            still_holds = not fact.is_replaced and (stands or fact.block_number < final)
            return LogStatus.CONFIRMED if still_holds else LogStatus.BLOCK_REPLACED
        if not stands:
            return LogStatus.BLOCK_REPLACED
        return LogStatus.CONFIRMED if fact.block_number <= heights[fact.depth] else LogStatus.UNCONFIRMED

    return [judge(fact) for fact in facts]
