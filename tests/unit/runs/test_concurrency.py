import pytest

from rflow_engine.runs.concurrency import losers
from rflow_journal.slots import Contender
from rflow_project.models.workflows import Concurrency

# Oldest first. The first has taken a nonce, and the last two are new.
RIVALS = [Contender(name, "key", blocked=False, is_droppable=name != "a") for name in "abcd"]


@pytest.mark.parametrize(
    ("on_conflict", "limit", "expected"),
    [
        ("queue", 1, ""),
        ("skip", 1, "cd"),
        ("skip", 3, "d"),
        ("supersede", 1, "bc"),
        ("supersede", 3, "b"),
        ("supersede", 4, ""),
    ],
)
def test_skip_ends_only_new_runs_and_supersede_only_older_ones_without_a_nonce(on_conflict, limit, expected):
    assert losers(Concurrency(limit=limit, on_conflict=on_conflict), RIVALS, {"c", "d"}) == list(expected)
