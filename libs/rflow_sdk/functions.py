"""The Python functions that `python` steps call."""

import asyncio
import inspect
import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints, overload

from rflow_sdk.plain import to_plain
from rflow_values.errors import BadValue, suggest
from rflow_values.function_calls import FunctionCall, FunctionReply

if TYPE_CHECKING:
    from rflow_sdk.arguments import Parameters

_Function = TypeVar("_Function", bound=Callable[..., Any])

log = logging.getLogger("rflow.functions")


@dataclass(frozen=True)
class Context:
    """A function gets this in any parameter that is annotated with it."""

    idempotency_key: str
    """The same for every retry and replay of the step."""
    run_id: str
    workflow: str
    step_id: str


class Fail(Exception):
    """Fails the step at once. The function has changed nothing."""


class Retry(Exception):
    """Has the step tried again, as after an outage. The function has changed nothing."""

    def __init__(self, message: str = "it asked to be tried again", *, after: float | timedelta = 0) -> None:
        super().__init__(message)
        self.after = after if isinstance(after, timedelta) else timedelta(seconds=after)


@dataclass(frozen=True)
class _Step:
    function: Callable[..., Any]
    is_pure: bool

    @cached_property
    def parameters(self) -> "Parameters":
        """Read on first use, since an annotation may name a class that is defined further down."""
        from rflow_sdk.arguments import Parameters

        return Parameters(
            inspect.signature(self.function), get_type_hints(self.function, include_extras=True), Context
        )

    async def run(self, arguments: dict[str, Any]) -> Any:
        if inspect.iscoroutinefunction(self.function):
            return await self.function(**arguments)
        result = await asyncio.to_thread(self.function, **arguments)
        return await result if inspect.isawaitable(result) else result


class Functions:
    def __init__(self) -> None:
        self._steps: dict[str, _Step] = {}

    @overload
    def step(self, function: _Function, /) -> _Function: ...

    @overload
    def step(self, /, *, pure: bool = False, name: str | None = None) -> Callable[[_Function], _Function]: ...

    def step(self, function: Any = None, /, *, pure: bool = False, name: str | None = None) -> Any:
        """Lets `python` steps call the function. A `pure` one changes nothing, so it runs in rehearsals too."""

        def register(function: _Function) -> _Function:
            if (own := name or function.__name__) in self._steps:
                raise ValueError(f"there is already a step named {own}")
            self._steps[own] = _Step(function, pure)
            return function

        return register if function is None else register(function)

    @property
    def purity(self) -> dict[str, bool]:
        """Whether each function is pure, by its name."""
        return {name: step.is_pure for name, step in self._steps.items()}

    async def answer(self, call: FunctionCall) -> FunctionReply:
        """What an executor is told of its call."""
        name = call["function"]
        if (step := self._steps.get(name)) is None:
            why = f"there is no such function. {suggest(name, self._steps)}"
            return FunctionReply(outcome="missing", is_pure=True, message=why)
        reply = FunctionReply(outcome="returned", is_pure=step.is_pure)
        context = Context(call["idempotency_key"], call["run_id"], call["workflow"], call["step_id"])
        try:
            arguments = step.parameters.bind(call["args"], context)
        except Exception as error:  # a user's annotation or validator may raise anything
            why = str(error) if isinstance(error, BadValue) else f"its arguments cannot be checked: {error}"
            return reply | {"outcome": "bad_args", "message": why}
        if call["only_if_pure"] and not step.is_pure:
            return reply | {"outcome": "not_pure"}
        try:
            reply["result"] = to_plain(await step.run(arguments))
            return reply
        except Fail as error:
            return reply | {"outcome": "fail", "message": str(error)}
        except Retry as error:
            after = min(error.after, timedelta(days=1)) // timedelta(milliseconds=1)
            return reply | {"outcome": "retry", "message": str(error), "after": after}
        except (Exception, SystemExit) as error:
            log.exception("%s has raised, in run %s", name, call["run_id"])
            is_outage = isinstance(error, ConnectionError | TimeoutError)
            message = f"{type(error).__name__}: {error}"
            return reply | {"outcome": "outage" if is_outage else "raised", "message": message}
