"""Checking a step's `args` against a function's annotations."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import is_dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial
from inspect import Parameter, Signature
from types import GenericAlias, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, BeforeValidator, TypeAdapter, ValidationError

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


def _with_readers(annotation: Any) -> Any:
    """The annotation, with rflow's reader in front of each number and each `bytes` that it holds."""
    origin = get_origin(annotation)
    parts = get_args(annotation)
    if origin is Annotated:
        return Annotated[(_with_readers(parts[0]), *parts[1:])]
    if origin in (Union, UnionType):
        return Union[tuple(map(_with_readers, parts))]  # noqa: UP007
    if isinstance(origin, type) and issubclass(origin, Iterable) and not issubclass(origin, BaseModel):
        return GenericAlias(origin, tuple(map(_with_readers, parts)))
    if not isinstance(annotation, type):
        return annotation
    if annotation in _READERS:
        return Annotated[annotation, BeforeValidator(_READERS[annotation])]
    if issubclass(annotation, BaseModel) or is_dataclass(annotation) or hasattr(annotation, "__total__"):
        return Annotated[annotation, BeforeValidator(partial(_read_fields, annotation))]
    return annotation


@cache
def _field_readers(record: type) -> dict[str, TypeAdapter[Any]]:
    """For a model, a dataclass or a TypedDict. They are made at first use, since a record may hold its own kind."""
    if issubclass(record, BaseModel):
        hints = {field.alias or name: field.annotation for name, field in record.model_fields.items()}
    else:
        hints = get_type_hints(record)
    return {name: TypeAdapter(read) for name, hint in hints.items() if (read := _with_readers(hint)) != hint}


def _read_fields(record: type, value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    read = dict(value)
    for name, adapter in _field_readers(record).items():
        try:
            if name in value:
                read[name] = adapter.validate_python(value[name])
        except ValidationError as failure:
            raise BadValue(_first_problem(name, failure)) from None
    return read


def _first_problem(name: str, failure: ValidationError) -> str:
    error = failure.errors()[0]
    place = ".".join(map(str, (name, *error["loc"])))
    return f"{place}: {error.get('ctx', {}).get('error') or error['msg']}"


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
        self._adapters: dict[str, TypeAdapter[Any]] = {
            each.name: TypeAdapter(_with_readers(hints.get(each.name, Any))) for each in own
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
            return self._adapters[name].validate_python(value)
        except ValidationError as failure:
            raise BadValue(f"args.{_first_problem(name, failure)}") from None
