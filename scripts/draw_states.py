"""Redraws the diagrams of docs/states.md from the journal's table of moves."""

import re
from collections.abc import Iterable, Set
from pathlib import Path
from typing import Any

from rflow_journal import moves
from rflow_journal.moves import Cause, Move
from rflow_journal.statuses import PARKED, UNFINISHED, RunStatus

PAGE = Path(__file__).parent.parent / "docs" / "states.md"
# Statuses that always move together are drawn as one box. The largest group that fits is taken first.
_GROUPS = {
    "unfinished": UNFINISHED,
    "going_forward": UNFINISHED - {RunStatus.ROLLING_BACK},
    "waiting": PARKED,
}


def _boxes(statuses: Set[str], groups: Iterable[str]) -> list[str]:
    for name in groups:
        if _GROUPS[name] <= statuses:
            return [name, *sorted(statuses - _GROUPS[name])]
    return sorted(statuses)


def _diagram(drawn: Iterable[Move[Any]], groups: Iterable[str] = ()) -> str:
    arrows = [
        f"  {before} -->|{move.name.replace('`', '')}| {after}"
        for move in drawn
        for before in _boxes(move.sources, groups)
        for after in _boxes(move.targets, groups)
        if before != after
    ]
    return "\n".join(["```mermaid", "flowchart LR", *arrows, "```"])


def redrawn(page: str) -> str:
    """The page with its four diagrams made anew: a run's moves for each cause, and then a send's."""
    diagrams = [
        _diagram(
            (move for move in moves.RUN_MOVES if move.cause is cause),
            ["waiting"] if cause is Cause.WORK else _GROUPS,
        )
        for cause in Cause
    ]
    diagrams.append(_diagram(moves.SEND_MOVES))
    return re.sub(r"```mermaid\n.*?```", lambda _: diagrams.pop(0), page, flags=re.DOTALL)


if __name__ == "__main__":
    PAGE.write_text(redrawn(PAGE.read_text()))
