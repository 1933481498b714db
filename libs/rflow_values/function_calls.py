"""What an executor and `rflow functions` say to each other. Both sides sign, and integers are exact."""

from typing import Any, Literal, NotRequired, TypedDict

CALL_PATH = "/call"
LIST_PATH = "/functions"


class FunctionCall(TypedDict):
    function: str
    args: dict[str, Any]
    idempotency_key: str
    run_id: str
    workflow: str
    step_id: str
    only_if_pure: bool  # as in a rehearsal
    trace_headers: NotRequired[dict[str, str]]


class FunctionReply(TypedDict):
    # `retry` and `fail` are what the function has asked for. `outage` and `raised` are other exceptions.
    outcome: Literal["returned", "not_pure", "missing", "bad_args", "retry", "fail", "outage", "raised"]
    is_pure: bool
    result: NotRequired[Any]
    message: NotRequired[str]
    after: NotRequired[int]  # milliseconds
