"""The base model and the field types, each accepting what people really type."""

import re
from collections.abc import Callable
from datetime import timedelta
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import core_schema

from rflow_chain.hexes import to_address
from rflow_project.expressions import templates
from rflow_project.expressions.values import to_text
from rflow_project.variables import VARIABLE
from rflow_values import durations
from rflow_values.errors import BadValue, shown
from rflow_values.numbers import is_number, to_integer

_Item = TypeVar("_Item")


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_sections(cls, data: Any) -> Any:
        """A section whose entries are all commented out reads as null, and means an empty one."""
        if not isinstance(data, dict):
            return data
        optional = {info.alias or name for name, info in cls.model_fields.items() if info.default_factory}
        return {key: value for key, value in data.items() if value is not None or key not in optional}

    def one_of(self, *names: str, what: str) -> str:
        """The one field among these that is set, as the file spells it."""
        keys = {name: type(self).model_fields[name].alias or name for name in names}
        chosen = [key for name, key in keys.items() if getattr(self, name) is not None]
        if not chosen:
            raise BadValue(f"there is no {what}. Add one of: {', '.join(keys.values())}.")
        if len(chosen) > 1:
            raise BadValue(f"there can be only one {what}, but there are {' and '.join(chosen)}. Keep one.")
        return chosen[0]


def accepting(*types: str) -> WithJsonSchema:
    return WithJsonSchema({"type": list(types)})


def shorthand(key: str) -> BeforeValidator:
    """Lets a map whose main key is this one be written as that key's value alone."""
    return BeforeValidator(lambda value: value if value is None or isinstance(value, dict) else {key: value})


class OrScalar:
    """Tells editors that a shorthand is allowed."""

    @staticmethod
    def __get_pydantic_json_schema__(schema: Any, handler: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        return {"anyOf": [handler(schema), {"type": ["string", "number", "boolean"]}]}


class OrExpression:
    """Lets one whole expression stand for the value. The step that renders it must check what comes out."""

    @staticmethod
    def __get_pydantic_core_schema__(source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        return core_schema.no_info_wrap_validator_function(
            lambda value, check: value if templates.whole_expression(value) else check(value), handler(source)
        )

    @staticmethod
    def __get_pydantic_json_schema__(schema: Any, handler: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        return {"anyOf": [handler(schema), {"type": "string", "pattern": r"\$\{\{"}]}


def _text(value: Any) -> Any:
    return to_text(value) if is_number(value) or isinstance(value, bool) else value


def _matching(pattern: str, rule: str) -> Callable[[str], str]:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise BadValue(f"{shown(value)} cannot be a name. {rule}")
        return value

    return check


def whole_number(lowest: int, highest: int) -> Callable[[Any], int]:
    def check(value: Any) -> int:
        number = to_integer(value)
        if not lowest <= number <= highest:
            limit = f"at least {lowest}" if number < lowest else f"at most {highest:,}"
            raise BadValue(f"expected {limit}, but got {number}")
        return number

    return check


def number_or(*words: str) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if value in words:
            return value
        if isinstance(value, str) and not value[:1].isdigit():
            raise BadValue(f"expected a number, {' or '.join(words)}, but got {shown(value)}")
        return to_height(value)

    return check


def to_period(value: Any) -> timedelta:
    duration = durations.to_duration(value)
    if not duration:
        raise BadValue("expected a duration longer than zero")
    return duration


def _condition(value: Any) -> Any:
    if not isinstance(value, bool) and not templates.whole_expression(value):
        raise BadValue('a condition is one whole expression, such as "${{ trigger.args.amount > 0 }}"')
    return value


def _key(value: Any) -> str:
    if not isinstance(value, str) or templates.is_constant(value):
        raise BadValue(
            'a key must differ from case to case, so it needs an expression such as "${{ trigger.body.id }}"'
        )
    return value


def _reference_only(value: Any) -> str:
    if not isinstance(value, str) or not VARIABLE.fullmatch(value.strip()):
        raise BadValue(
            'this secret must not be written in the file. Put it in a variable and write "${NAME}".'
        )
    return value.strip()


def _listed(value: Any) -> Any:
    return value if value is None or isinstance(value, list) else [value]


class _BareItemAllowed:
    @staticmethod
    def __get_pydantic_json_schema__(schema: Any, handler: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        listed = handler(schema)
        return {"anyOf": [listed, listed["items"]]}


to_height = whole_number(0, 2**62)
to_amount = whole_number(0, 2**256 - 1)

Many = Annotated[list[_Item], BeforeValidator(_listed), _BareItemAllowed]
Some = Annotated[list[_Item], Field(min_length=1), BeforeValidator(_listed), _BareItemAllowed]
Text = Annotated[str, BeforeValidator(_text), accepting("string", "number", "boolean")]
Name = Annotated[
    str,
    BeforeValidator(_text),
    AfterValidator(
        _matching(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}", "Use up to 100 letters, digits, _, . and -.")
    ),
]
StepId = Annotated[
    str,
    BeforeValidator(_text),
    AfterValidator(_matching(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,99}", "Use up to 100 letters, digits, _ and -.")),
]
Address = Annotated[str, BeforeValidator(to_address)]
Amount = Annotated[int, PlainValidator(to_amount), accepting("number", "string")]
Height = Annotated[int, PlainValidator(to_height), accepting("integer", "string")]
Count = Annotated[int, PlainValidator(whole_number(1, 1_000_000)), accepting("integer", "string")]
Duration = Annotated[timedelta, PlainValidator(durations.to_duration), accepting("string", "integer")]
Period = Annotated[timedelta, PlainValidator(to_period), accepting("string")]
Condition = Annotated[str | bool, PlainValidator(_condition), accepting("string", "boolean")]
Depth = Annotated[Any, PlainValidator(number_or("safe", "finalized")), accepting("integer", "string")]
SecretName = Annotated[str, PlainValidator(_reference_only), accepting("string")]
Key = Annotated[str, PlainValidator(_key), accepting("string")]
OnTimeout = Literal["fail", "proceed"]
