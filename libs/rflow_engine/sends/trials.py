"""How a send is simulated, and what the outcome of that means. Send loops and rehearsals share this."""

import re
from functools import partial

from rflow_chain.next_block import CallResult
from rflow_chain.safes import reports
from rflow_chain.safes.reports import SafeReport
from rflow_chain.simulation import Fails, Trial
from rflow_chain.tokens import FALSE, token_move
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.sends import expectations
from rflow_engine.sends.proof import SAFE_FAILURES, call_of
from rflow_journal.documents import ErrorRecord
from rflow_journal.sends import NewSend
from rflow_journal.statuses import Carriage


def trial_of(send: NewSend) -> Trial:
    """The send as it is simulated."""
    expect = send.expect
    is_token_call = token_move(send.data) is not None
    is_call = bool(send.call["function"]) or is_token_call or looks_like_a_call(send.data)
    has_events = bool(expect and (expect["event"] or expect["not_events"]))
    # Alone, each of many could pass on funds that cover only some. These have a better course than to revert.
    shares_funds = bool(send.batch or send.pool) or send.carriage == Carriage.PROPOSAL
    return Trial(
        call=call_of(send),
        gas_limit=send.gas_limit,
        min_gas=send.min_gas or 0,
        needs_code=is_call and (expect is None or expect["code"]),
        is_intricate=has_events
        or shares_funds
        or bool(send.min_gas)
        or (bool(send.data) and not is_token_call and not send.is_top_up),
        judge=partial(_failure_in_simulation, send),
    )


def looks_like_a_call(data: bytes) -> bool:
    """Whether the data is a selector and whole words, and is not a memo that happens to be as long."""
    if len(data) % 32 != 4:
        return False
    text = data.decode("utf-8", "replace")
    if len(data) == 4:  # one selector in fifty is printable, as is that of harvest()
        return not re.fullmatch(r"[\w .,:#!/-]+", text)
    return "\ufffd" in text or not "".join(text.split()).isprintable()


def simulation_error(failure: Fails) -> ErrorRecord:
    """The error of a send that fails in simulation."""
    if failure.is_revert:
        return error_record(ErrorKind.REVERTED, f"the simulation reverted: {failure.reason}")
    return error_record(ErrorKind.NO_EFFECT, f"it was not sent, because in simulation {failure.reason}")


def _failure_in_simulation(send: NewSend, result: CallResult) -> Fails | None:
    expect = send.expect
    why = None
    if expect and expect["returns"] is not None:
        why = expectations.missed_by_result(expect, result.returned)
    elif token_move(send.data) and result.returned == FALSE:
        return Fails("the token returned false")
    elif reports.is_safe_call(send.data) and result.returned[:32] == FALSE:
        why = SAFE_FAILURES[SafeReport.OUR_CALL_FAILED]
    if why is None and result.logs is not None:
        report = reports.report_in(call_of(send), result.logs)
        why = SAFE_FAILURES[report] if report else expect and expectations.missed_by_logs(expect, result.logs)
    return Fails(why, is_revert=False) if why else None
