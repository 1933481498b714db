import pytest

from rflow_journal import moves
from rflow_journal.statuses import UNFINISHED, RunStatus, SendStatus
from scripts import draw_states


def reachable(start, table):
    found = {start}
    while new := {after for before, after in moves.pairs(table) if before in found} - found:
        found |= new
    return found


def test_every_move_is_listed():
    declared = [move for move in vars(moves).values() if isinstance(move, moves.Move)]
    assert sorted(declared, key=id) == sorted((*moves.RUN_MOVES, *moves.SEND_MOVES), key=id)


def test_every_status_can_be_reached():
    assert reachable(RunStatus.QUEUED, moves.RUN_MOVES) == set(RunStatus)
    assert reachable(SendStatus.QUEUED, moves.SEND_MOVES) == set(SendStatus)


@pytest.mark.parametrize("status", sorted(UNFINISHED))
def test_a_run_can_end_with_no_operator(status):
    work = [move for move in moves.RUN_MOVES if move.cause is moves.Cause.WORK]
    assert reachable(status, work) - UNFINISHED


def test_a_send_that_took_a_nonce_never_goes_back_to_the_queue():
    assert not reachable(SendStatus.PENDING, moves.SEND_MOVES) & {SendStatus.QUEUED, SendStatus.REFUSED}


def test_the_manual_draws_the_table_as_it_is():
    page = draw_states.PAGE.read_text()
    assert page.count("-->") > len(moves.RUN_MOVES)
    assert draw_states.redrawn(page) == page, "run `make docs`"
