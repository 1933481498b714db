"""Each call of the API is written once, as a request and the type of its reply. Both clients carry those out."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from dataclasses import dataclass, replace
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypedDict, TypeVar, cast, overload

from rflow_sdk.connection import AsyncConnection, Connection, Request
from rflow_sdk.plain import to_plain
from rflow_sdk.replies import ChangeReply
from rflow_values import exact_json

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_Reply = TypeVar("_Reply")
_Arguments = ParamSpec("_Arguments")
AnyConnection = TypeVar("AnyConnection", Connection, AsyncConnection)

_PAGE = 200


class ChangeOptions(TypedDict, total=False):
    dry_run: bool
    """Only plan it."""
    plan_id: str
    """Apply it only while that plan's consequences hold."""
    reason: str


class Group(Generic[AnyConnection]):
    def __init__(self, connection: AnyConnection) -> None:
        self._connection: AnyConnection = connection


@cache
def _adapter(kind: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter  # it takes longer to import than all the rest

    return TypeAdapter(kind)


def parse(kind: type[_Reply], document: Any) -> _Reply:
    parsed: _Reply = _adapter(cast(Any, kind)).validate_python(document)
    return parsed


@dataclass(frozen=True)
class Call(Generic[_Reply]):
    kind: type[_Reply]
    request: Request

    def once(self, connection: Connection) -> _Reply:
        return parse(self.kind, exact_json.loads(connection.send(self.request).text))

    async def once_async(self, connection: AsyncConnection) -> _Reply:
        return parse(self.kind, exact_json.loads((await connection.send(self.request)).text))

    def pages(self, connection: Connection) -> Iterator[_Reply]:
        request: Request | None = self.request
        while request:
            items, request = self._page(connection.send(request).text)
            yield from items

    async def pages_async(self, connection: AsyncConnection) -> AsyncIterator[_Reply]:
        request: Request | None = self.request
        while request:
            items, request = self._page((await connection.send(request)).text)
            for item in items:
                yield item

    def _page(self, text: str) -> tuple[list[_Reply], Request | None]:
        """A page's items, and the request for the next."""
        page = exact_json.loads(text)
        following = replace(self.request, query={**self.request.query, "after": page["next"]})
        return [parse(self.kind, item) for item in page["items"]], following if page["next"] else None


def get(kind: type[_Reply], path: str, /, **query: Any) -> Call[_Reply]:
    return Call(kind, Request("GET", path, query, is_repeatable=True, wait=query.get("wait") or 0))


def get_all(kind: type[_Reply], path: str, /, **query: Any) -> Call[_Reply]:
    return get(kind, path, limit=_PAGE, **query)


def post(kind: type[_Reply], path: str, is_repeatable: bool = False, /, **fields: Any) -> Call[_Reply]:
    # A signal's body and a state's value may be null. Any other field is then left out.
    given = {name: value for name, value in fields.items() if value is not None or name in ("body", "value")}
    body = exact_json.dumps(to_plain(given)).encode()
    return Call(
        kind, Request("POST", path, body=body, is_repeatable=is_repeatable, wait=fields.get("wait") or 0)
    )


def change(
    path: str, options: ChangeOptions, is_repeatable: bool = False, **fields: Any
) -> Call[ChangeReply]:
    if unknown := options.keys() - ChangeOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    is_plan = options.get("dry_run", False)
    plan_id = options.get("plan_id")
    # A repeat under a plan's id would be refused, as if nothing had been done.
    is_safe = is_plan or (is_repeatable and not plan_id)
    return post(
        ChangeReply,
        path,
        is_safe,
        confirm=not is_plan,
        plan_id=plan_id,
        reason=options.get("reason"),
        **fields,
    )


class _Operation(Generic[_Arguments, _Reply]):
    def __init__(self, describe: Callable[Concatenate[Any, _Arguments], Call[_Reply]]) -> None:
        self._describe = describe
        self.__doc__ = describe.__doc__

    def _bound(self, group: Any, blocking: Callable[..., Any], awaiting: Callable[..., Any]) -> Any:
        if group is None:
            return self
        describe = self._describe.__get__(group)
        carry_out = blocking if isinstance(group._connection, Connection) else awaiting
        return wraps(describe)(
            lambda *args, **kwargs: carry_out(describe(*args, **kwargs), group._connection)
        )


class operation(_Operation[_Arguments, _Reply]):
    """A method that gives one reply."""

    @overload
    def __get__(self, group: Group[Connection], owner: object) -> Callable[_Arguments, _Reply]: ...

    @overload
    def __get__(
        self, group: Group[AsyncConnection], owner: object
    ) -> Callable[_Arguments, Coroutine[Any, Any, _Reply]]: ...

    def __get__(self, group: Any, owner: object) -> Any:
        return self._bound(group, Call.once, Call.once_async)


class listing(_Operation[_Arguments, _Reply]):
    """A method that gives the items of every page, and fetches each page when it is reached."""

    @overload
    def __get__(self, group: Group[Connection], owner: object) -> Callable[_Arguments, Iterator[_Reply]]: ...

    @overload
    def __get__(
        self, group: Group[AsyncConnection], owner: object
    ) -> Callable[_Arguments, AsyncIterator[_Reply]]: ...

    def __get__(self, group: Any, owner: object) -> Any:
        return self._bound(group, Call.pages, Call.pages_async)
