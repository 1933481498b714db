"""Validates the document against the models, reporting every mistake in one pass.

Each broken part is replaced by a stand-in and validation runs again, so that the checks which need a
whole project can still look at everything else.
"""

from dataclasses import dataclass, field
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from rflow_project.expressions.templates import OPENING
from rflow_project.models.project import Project
from rflow_values.errors import nearest, shown, suggest
from rflow_values.problems import Location, Problem, Report

_STAND_INS: dict[str, Any] = {
    "networks": {"chain_id": 1, "rpc": "${STAND_IN}", "confirmations": 0},
    "signers": {"private_key": "${STAND_IN}"},
    "contracts": {"abi": []},
    "secrets": "${STAND_IN}",
}
_KINDS = {
    "dict_type": "a map of keys and values",
    "model_type": "a map of keys and values",
    "list_type": "a list",
    "string_type": "text",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}
_ROUNDS = 8


@dataclass
class Draft:
    project: Project | None = None
    broken: list[Location] = field(default_factory=list)  # where stand-ins are

    def is_broken(self, *location: str | int) -> bool:
        return any(location[: len(part)] == part for part in self.broken)


def check_shape(document: dict[str, Any], report: Report) -> Draft:
    """Changes the document only where it is wrong."""
    draft = Draft()
    for _ in range(_ROUNDS):
        try:
            draft.project = Project.model_validate(document)
            break
        except ValidationError as failure:
            errors = failure.errors(include_url=False)
        # A misspelt key is also a missing key, so these are settled first.
        for error in [error for error in errors if error["type"] == "extra_forbidden"] or errors:
            location = tuple(part for part in error["loc"] if part != "[key]")
            if error["type"] == "extra_forbidden":
                _correct_key(document, location, report)
            else:
                _report(error, location, report)
                draft.broken.append(_stand_in(document, location, bad_key="[key]" in error["loc"]))
    return draft


def _report(error: ErrorDetails, location: Location, report: Report) -> None:
    if error["type"] != "missing" and report.has_error_at(location):
        return
    kind = error["type"]
    context = error.get("ctx", {})
    if kind == "missing":
        report.error(location[:-1], f'missing key "{location[-1]}". Add it.')
    elif isinstance(error["input"], str) and _is_refused_expression(error):
        report.error(location, "this takes a plain value, and no expression. A YAML anchor can share one.")
    elif kind == "literal_error":
        report.error(location, f"expected {context['expected']}, but got {shown(error['input'])}")
    elif kind == "too_short":
        report.error(location, "this is empty. Give it at least one item.")
    elif kind in _KINDS:
        # The value is not quoted: it may be a secret in the wrong place.
        report.error(
            location, f"expected {_KINDS[kind]}{', but it is empty' if error['input'] is None else ''}"
        )
    else:
        report.error(location, str(context.get("error", error["msg"])))


def _is_refused_expression(error: ErrorDetails) -> bool:
    cause = error.get("ctx", {}).get("error")
    return error["input"].strip().startswith(OPENING) and "expression" not in str(cause)


def _correct_key(document: dict[str, Any], location: Location, report: Report) -> None:
    key = str(location[-1])
    choices = _keys_at(location[:-1])
    parent = _reach(document, location[:-1])
    free = [choice for choice in choices if choice not in parent]
    message = f"unknown key {shown(key)}. {suggest(key, free or choices)}"
    report.problems.append(Problem(location[:-1], message, key=key))
    value = parent.pop(key, None)
    if meant := nearest(key, free):
        parent[meant] = value


def _keys_at(location: Location) -> list[str]:
    kind: Any = Project
    for part in location:
        kind = get_args(kind)[-1] if get_origin(kind) in (dict, list) else _fields(kind)[str(part)]
        while get_origin(kind) not in (dict, list, None):  # Optional and Annotated
            kind = get_args(kind)[0]
    return list(_fields(kind))


def _fields(model: type[BaseModel]) -> dict[str, Any]:
    return {info.alias or name: info.annotation for name, info in model.model_fields.items()}


def _reach(value: Any, location: Location) -> Any:
    for part in location:
        if isinstance(value, list) and isinstance(part, int):
            value = value[part]
        elif isinstance(value, dict) and isinstance(part, str):
            value = value.get(part, {})
    return value


def _stand_in(document: dict[str, Any], location: Location, *, bad_key: bool) -> Location:
    """Replaces the smallest part around the location that others can refer to, and says which."""
    match location:
        case ("workflows", str(name), "steps", int(index), *_):
            workflow = document["workflows"].get(name, {})
            steps = _as_list(workflow.get("steps"))
            workflow["steps"] = steps
            step_id = steps[index].get("id") if isinstance(steps[index], dict) else None
            usable = isinstance(step_id, str) and location[4:] != ("id",)
            steps[index] = {"id": step_id if usable else f"step{index}", "set": {}}
            return location[:4]
        case ("workflows", str(name), str(key), *_):
            workflow = document["workflows"].get(name, {})
            workflow.pop(key, None)
            workflow.setdefault("trigger", "manual")
            workflow.setdefault("steps", [{"id": "step0", "set": {}}])
            return location[:3]
        case ("notifications", "channels", str(name), *_):
            document["notifications"]["channels"].pop(name, None)
            return location[:3]
        case ("functions", *_):
            pass
        case (str(section), str(name), *_) if isinstance(document.get(section), dict):
            if section in _STAND_INS and not (bad_key and len(location) == 2):
                document[section][name] = _STAND_INS[section]
            else:
                document[section].pop(name, None)
            return location[:2]
    document.pop(str(location[0]), None)
    document.setdefault("name", "stand-in")
    return location[:1]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
