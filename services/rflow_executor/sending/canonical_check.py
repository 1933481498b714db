"""Asks the chain whether the logs that a send rests on still stand. The indexer may not have noticed yet."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from uuid import UUID

from rflow_engine.lineages import step_keys
from rflow_executor.sending.turn import Turn
from rflow_journal.sends import Send
from rflow_journal.source_logs import Anchor
from rflow_values.errors import RflowError


class Footing(Enum):
    """From best to worst."""

    FIRM = auto()
    UNSURE = auto()  # it is short of its confirmations, or its network does not answer
    SHAKEN = auto()  # its block has been replaced, and the indexer has yet to say what became of it
    GONE = auto()


async def footings(
    turn: Turn, found: Sequence[Send], anchors: Mapping[UUID, Sequence[Anchor]]
) -> dict[UUID, Footing]:
    rests_on = {
        send.id: () if step_keys.is_undo(send.step_key) else anchors[send.lineage_id] for send in found
    }
    by_chain: dict[int, list[Anchor]] = {}
    for anchor in (anchor for own in rests_on.values() for anchor in own if not anchor.gone_at):
        by_chain.setdefault(anchor.chain_id, []).append(anchor)
    judged: dict[tuple[UUID, str], Footing] = {}
    for chain_id, present in by_chain.items():
        try:
            verdicts = await _judge(turn, chain_id, present)
        except RflowError:
            if chain_id == turn.chain_id:
                raise
            verdicts = [Footing.UNSURE] * len(present)
        judged |= {
            (anchor.lineage_id, anchor.identity): verdict
            for anchor, verdict in zip(present, verdicts, strict=True)
        }
    return {
        send_id: max(
            (judged.get((anchor.lineage_id, anchor.identity), Footing.GONE) for anchor in own),
            key=lambda footing: footing.value,
            default=Footing.FIRM,
        )
        for send_id, own in rests_on.items()
    }


async def _judge(turn: Turn, chain_id: int, present: Sequence[Anchor]) -> list[Footing]:
    project = turn.revision.project
    if (name := project.network_name(chain_id)) is None:
        return [Footing.FIRM] * len(present)
    node = turn.nodes.get(project, name)
    head = turn.head if chain_id == turn.chain_id else await node.head()
    headers = await node.headers(
        anchor.block_number for anchor in present if anchor.block_number < head.number
    ) | {head.number: head}
    heights = {
        depth: await node.confirmed_height(head, depth) for depth in {anchor.depth for anchor in present}
    }

    def judge(anchor: Anchor) -> Footing:
        if anchor.block_number not in headers or headers[anchor.block_number].hash != anchor.block_hash:
            return Footing.SHAKEN
        return Footing.FIRM if anchor.block_number <= heights[anchor.depth] else Footing.UNSURE

    return [judge(anchor) for anchor in present]
