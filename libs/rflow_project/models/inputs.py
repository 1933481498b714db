"""A workflow's `input`: the types that a manual trigger's input must have."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rflow_chain.abi.params import Param
from rflow_values.errors import BadValue, shown, suggest

_WORDS = {"true": True, "false": False}  # as a spreadsheet gives them


@dataclass(frozen=True)
class InputType:
    """An ABI type, a list of one type, or a map of types."""

    form: "Param | list[InputType] | dict[str, InputType]"
    is_optional: bool = False

    def convert(self, value: Any, place: str = "input") -> Any:
        """The value as an event's argument of this type would be. Raises BadValue, which names the field."""
        form = self.form
        is_text = isinstance(form, Param) and form.type == "string"
        if self.is_optional and (value is None or (value == "" and not is_text)):
            return None
        if value is None:
            raise BadValue(f"{place}: this is required")
        if isinstance(form, dict):
            return _convert_map(form, value, place)
        if isinstance(form, list):
            return [form[0].convert(item, f"{place}[{n}]") for n, item in enumerate(_as_list(value, place))]
        return _convert_abi(form, value, place)


def _as_list(value: Any, place: str) -> list[Any]:
    if not isinstance(value, list):
        raise BadValue(f"{place}: expected a list, but got {shown(value)}")
    return value


def _convert_map(fields: Mapping[str, InputType], value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadValue(f"{place}: expected a map of {', '.join(fields)}, but got {shown(value)}")
    for name in value:
        if name not in fields:
            raise BadValue(f"{place}: there is no field {shown(name)}. {suggest(name, fields)}")
    return {name: kind.convert(value.get(name), f"{place}.{name}") for name, kind in fields.items()}


def _convert_abi(param: Param, value: Any, place: str) -> Any:
    if element := param.element:
        value = [
            _convert_abi(element, item, f"{place}[{n}]") for n, item in enumerate(_as_list(value, place))
        ]
    elif param.type == "bool" and isinstance(value, str):
        value = _WORDS.get(value.strip().lower(), value)
    elif param.type == "string" and not isinstance(value, str):
        raise BadValue(f"{place}: expected text, but got {shown(value)}. Put it in quotes")
    try:
        return param.from_wire(param.to_wire(value))
    except BadValue as error:
        raise BadValue(f"{place}: {error}") from None


def to_input_type(written: Any) -> InputType:
    if not isinstance(written, dict):
        raise BadValue("expected a map of fields and types, such as {to: address, amount: uint256}")
    return _read(written, "")


def _read(written: Any, place: str, *, is_optional: bool = False) -> InputType:
    """A `?` after a type or a field's name makes it optional."""
    match written:
        case dict():
            return InputType(
                {
                    name.removesuffix("?"): _read(member, f"{place}.{name}", is_optional=name.endswith("?"))
                    for name, member in written.items()
                },
                is_optional,
            )
        case [element]:
            return InputType([_read(element, place)], is_optional)
        case str() if not written.startswith("tuple"):
            try:
                param = Param.from_json({"type": written.strip().removesuffix("?")})
            except (BadValue, ValueError):
                pass
            else:
                return InputType(param, is_optional or written.strip().endswith("?"))
    raise BadValue(
        f"{place[1:]} is {shown(written)}. Write an ABI type such as uint256, address or string, "
        "a list of one type, or a map of types."
    )
