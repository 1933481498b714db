"""Asks tokens for their decimals, so that people can be shown amounts in whole tokens."""

import asyncio
from contextlib import suppress
from typing import Any

from rflow_chain.tokens import DECIMALS
from rflow_project.models.project import Project
from rflow_runtime.nodes import Nodes
from rflow_values.errors import RflowError

_DEADLINE = 5


async def with_decimals(nodes: Nodes, project: Project, totals: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """`decimals` is None for a token that does not say, and its amount is then shown in its smallest units."""
    found = [{**total, "decimals": 18 if total["token"] == "native" else None} for total in totals]
    with suppress(TimeoutError):
        async with asyncio.timeout(_DEADLINE):
            for total in (total for total in found if total["decimals"] is None):
                with suppress(RflowError):
                    node = nodes.get(project, total["network"])
                    decimals = DECIMALS.decode_result(
                        await node.call(total["token"], DECIMALS.selector, (await node.head()).number)
                    )
                    total["decimals"] = decimals if decimals <= 255 else None
    return found
