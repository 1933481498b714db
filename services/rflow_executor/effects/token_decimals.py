"""Asks tokens for their decimals, so that people can be shown amounts in whole tokens."""

import asyncio
from contextlib import suppress

from rflow_chain.node import Node
from rflow_chain.tokens import DECIMALS
from rflow_journal.documents import TokenTotal
from rflow_project.models.project import Project
from rflow_runtime.nodes import Nodes
from rflow_values.errors import RflowError

_DEADLINE = 5


async def with_decimals(nodes: Nodes, project: Project, totals: list[TokenTotal]) -> list[TokenTotal]:
    """The totals, each with its token's decimals, or with None for a token that does not say in time."""
    found = [total.copy() for total in totals]
    for total in found:
        total["decimals"] = 18 if total["token"] == "native" else None
    with suppress(TimeoutError):
        async with asyncio.timeout(_DEADLINE):
            for total in (total for total in found if total["decimals"] is None):
                with suppress(RflowError):
                    node = nodes.get(project, total["network"])
                    total["decimals"] = await decimals_of(node, total["token"], (await node.head()).number)
    return found


async def decimals_of(node: Node, token: str, block: int) -> int | None:
    decimals: int = DECIMALS.decode_result(await node.call(token, DECIMALS.selector, block))
    return decimals if decimals <= 255 else None
