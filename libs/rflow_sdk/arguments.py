"""Checking a step's `args` against a function's annotations."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from inspect import Parameter, Signature
from types import GenericAlias, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BeforeValidator, ConfigDict, TypeAdapter, ValidationError

from rflow_values.errors import BadValue, shown, suggest
from rflow_values.numbers import to_decimal, to_integer, to_number


def _to_bytes(value: Any) -> bytes:
    if not isinstance(value, str) or not value.lower().startswith("0x"):
        raise BadValue(f"expected bytes (0x and hex digits), but got {shown(value)}")
    return bytes.fromhex(value[2:])


# So that a function takes numbers and bytes as the rest of rflow does.
_READERS: dict[Any, Callable[[Any], Any]] = {
    int: to_integer,
    Decimal: lambda value: to_decimal(Fraction(to_number(value))),
    bytes: _to_bytes,
}
# Inside a model, text must not silently become its UTF-8.
_CONFIG = ConfigDict(val_json_bytes="hex")


def _with_readers(annotation: Any) -> Any:
    origin = get_origin(annotation)
    parts = get_args(annotation)
    if origin in (list, tuple, set, dict):
        return origin[tuple(map(_with_readers, parts))]
    if origin in (Union, UnionType):
        return Union[tuple(map(_with_readers, parts))]  # noqa: UP007
    if isinstance(annotation, type) and annotation in _READERS:
        return Annotated[annotation, BeforeValidator(_READERS[annotation])]
    return annotation


class Parameters:
    def __init__(self, signature: Signature, hints: Mapping[str, Any], context_type: type) -> None:
        named = [
            each
            for each in signature.parameters.values()
            if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        ]
        self._takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
        self._for_context = [each.name for each in named if hints.get(each.name) is context_type]
        own = [each for each in named if each.name not in self._for_context]
        self._required = [each.name for each in own if each.default is Parameter.empty]
        # In a list, since pydantic refuses a config for a type that has its own.
        self._adapters: dict[str, TypeAdapter[Any]] = {
            each.name: TypeAdapter(
                _with_readers(GenericAlias(list, hints.get(each.name, Any))), config=_CONFIG
            )
            for each in own
        }

    def bind(self, given: Mapping[str, Any], context: object) -> dict[str, Any]:
        """The arguments to call it with. Raises BadValue, which names the one that is wrong."""
        arguments = {name: self._convert(name, value) for name, value in given.items()}
        if missing := [name for name in self._required if name not in given]:
            raise BadValue(f"args lacks {', '.join(missing)}")
        return arguments | dict.fromkeys(self._for_context, context)

    def _convert(self, name: str, value: Any) -> Any:
        if name not in self._adapters:
            if self._takes_any:
                return value
            raise BadValue(f"it has no parameter {shown(name)}. {suggest(name, self._adapters)}")
        try:
            return self._adapters[name].validate_python([value])[0]
        except ValidationError as failure:
            error = failure.errors()[0]
            place = ".".join(map(str, (name, *error["loc"][1:])))
            raise BadValue(f"args.{place}: {error.get('ctx', {}).get('error') or error['msg']}") from None
