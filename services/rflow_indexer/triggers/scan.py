"""What the indexer needs of each kind of trigger that has a cursor."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rflow_indexer.chain.view import ChainView
from rflow_journal.cursors import Cursor
from rflow_project.models.trigger import ChainTrigger


@dataclass(frozen=True)
class Listener:
    """A workflow whose cursor may move."""

    cursor: Cursor
    block: int  # where the cursor stands
    forms: Sequence[tuple[ChainTrigger, list[dict[str, Any]]]]  # on this network, each with its combinations


class Scan(ABC):
    """One is made for each network, and kept from tick to tick."""

    @abstractmethod
    async def advance(self, view: ChainView, listeners: Sequence[Listener]) -> bool:
        """Whether any cursor is still behind, after reading on and claiming with `cursor_commit.commit`."""
