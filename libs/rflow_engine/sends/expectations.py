"""Judging a call's result and logs against its step's `expect`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from rflow_chain.abi.interface import Interface
from rflow_chain.abi.params import Undecodable
from rflow_chain.hexes import to_hex
from rflow_chain.records import Log
from rflow_journal.documents import DecodedEvent, Expectation, ExpectedEvent
from rflow_project.expressions import templates
from rflow_values.errors import BadValue, shown

ANY_RESULT = "any"


def missed_by_logs(expect: Expectation, logs: Sequence[Log]) -> str | None:
    """How the logs miss what is expected of them, if they do."""
    for unwanted in expect["not_events"]:
        if next(_events(unwanted, logs), None):
            return f"it logs {unwanted['name']}"
    wanted = expect["event"]
    if wanted is None:
        return None
    found = list(_events(wanted, logs))
    try:
        if any(_holds(wanted["where"], expect, event=event, args=event["args"]) for event in found):
            return None
    except BadValue as error:
        return f"the test of {wanted['name']} fails: {error}"
    return f"it logs no {wanted['name']}" + (f" for which {wanted['where']} holds" if found else "")


def missed_by_result(expect: Expectation, returned: bytes) -> str | None:
    """How the returned bytes miss `returns`, if they do."""
    test = expect["returns"]
    if test in (None, ANY_RESULT):
        return None
    try:
        entry = expect["function"]
        result = Interface([entry]).functions[0].decode_result(returned) if entry else to_hex(returned)
        return (
            None
            if _holds(test, expect, result=result)
            else f"it returns {shown(result)}, and {test} does not hold"
        )
    except BadValue as error:
        return f"the test of its result fails: {error}"


def _events(expected: ExpectedEvent, logs: Sequence[Log]) -> Iterator[DecodedEvent]:
    layouts = Interface(expected["abi"]).events
    for log in logs:
        for event in layouts:
            if event.fits(log.topics):
                with suppress(Undecodable):
                    yield DecodedEvent(
                        name=event.name, address=log.address, args=event.decode(log.topics, log.data)
                    )


def _holds(condition: Any, expect: Expectation, **names: Any) -> bool:
    stored = expect["scope"]
    return templates.holds(condition, {**stored, "now": lambda: stored.get("now"), **names})
