"""Writes docs/reference from the code: `make docs`."""

import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from enum import EnumType
from pathlib import Path
from typing import Any

import typer

from rflow import cli
from rflow_admin.service import Admin
from rflow_project.json_schema import json_schema
from rflow_project.models.base import Model
from rflow_runtime.settings import Settings
from rflow_values.durations import duration_text

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
_SOURCE = "`make docs` writes this page from the code."


def _table(head: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    names = list(head)
    lines = [names, ["---"] * len(names), *cells]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if cells else ""


def _page(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"


def _code(words: Iterable[object]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def _found(schema: Any, keyword: str) -> Iterator[Any]:
    """The values of a keyword, in a schema and in those of its alternatives and members."""
    if isinstance(schema, dict):
        if keyword in schema:
            yield schema[keyword]
        members = [schema.get(name) for name in ("items", "additionalProperties")]
        for inner in (*schema.get("anyOf", ()), *members):
            yield from _found(inner, keyword)


def _references(schema: Any) -> list[str]:
    return list(dict.fromkeys(path.rpartition("/")[2] for path in _found(schema, "$ref")))


def _meaning(schema: Any, more: str = "") -> str:
    choices = dict.fromkeys(word for words in _found(schema, "enum") for word in words)
    return " ".join([schema.get("description", ""), f"One of {_code(choices)}." if choices else "", more])


def _shown(default: Any) -> str:
    if isinstance(default, timedelta):
        return f"`{duration_text(default)}`"
    if isinstance(default, list):
        return _code(default)
    if isinstance(default, bool):
        return f"`{str(default).lower()}`"
    return f"`{default}`" if isinstance(default, int | str) and default != "" else ""


def _models(parent: type[Model] = Model) -> Iterator[type[Model]]:
    for model in parent.__subclasses__():
        yield model
        yield from _models(model)


def keys() -> str:
    """Each map is named for the first place where it can stand, and follows the map that holds it."""
    schema = json_schema()
    maps = {"Project": schema, **schema["$defs"]}
    models = {model.__name__: model for model in _models() if model.__module__.startswith("rflow_project")}
    titles: dict[str, str] = {}

    def visit(name: str, title: str) -> None:
        if name not in titles and maps[name].get("properties"):
            titles[name] = title
            for key, member in maps[name]["properties"].items():
                for inner in _references(member):
                    visit(inner, key if name in ("Project", "Step", "TriggerKeys") else f"{title}.{key}")

    visit("Project", "The top level")

    def row(name: str, key: str, member: Any) -> list[str]:
        fields = {field.alias or own: field for own, field in models[name].model_fields.items()}
        anchors = {
            titles[inner]: re.sub(r"\W", "", titles[inner])
            for inner in _references(member)
            if inner in titles
        }
        links = " ".join(f"See [{title}](#{anchor})." for title, anchor in anchors.items())
        is_required = key in maps[name].get("required", ())
        return [
            f"`{key}`",
            "required" if is_required else _shown(fields[key].default),
            _meaning(member, links),
        ]

    sections = []
    for name, title in titles.items():
        own = maps[name]["properties"]
        same_as_a_step = maps["Step"]["properties"] if name == "Compensation" else {}
        rows = [row(name, key, member) for key, member in own.items() if same_as_a_step.get(key) != member]
        note = "It takes a step's keys, but for `for_each` and `compensate`." if same_as_a_step else ""
        sections += [f"## {title}", note, _table(("Key", "Default", "Meaning"), rows)]
    intro = (
        "Every key of `rflow.yaml`. [The project file](../project-file.md) and "
        f"[workflows](../workflows.md) say how they work. {_SOURCE}"
    )
    return _page("# Project keys", intro, *sections)


def leaf_commands(group: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from leaf_commands(command, (*path, name))
        elif not command.hidden:
            yield " ".join((*path, name)), command


def _option_row(option: Any) -> list[str]:
    is_argument = option.param_type_name == "argument"
    names = [option.metavar or option.name.upper()] if is_argument else option.opts
    kind = option.type_descriptor.annotation
    choices = list(kind) if isinstance(kind, EnumType) else None
    default = (
        ""
        if option.default is False
        else _shown(option.default if not isinstance(option.default, Path) else str(option.default))
    )
    meaning = f"{option.help or ''} {f'One of {_code(choices)}.' if choices else ''}"
    return [_code(names), "required" if option.required else default, meaning]


def commands() -> str:
    sections = []
    for name, command in leaf_commands(typer.main.get_command(cli.app)):
        rows = [_option_row(each) for each in command.params if not each.hidden and "--json" not in each.opts]
        sections += [
            f"## {name}",
            " ".join(command.help.split()),
            _table(("Takes", "Default", "Meaning"), rows),
        ]
    intro = (
        "`rflow` has them all, and `rflowctl` those that only call the API. Most of those also take `--json`. "
        f"[Commands and the API](../cli-and-api.md) says what they share. {_SOURCE}"
    )
    return _page("# Commands", intro, *sections)


def routes() -> str:
    document = Admin(Settings({"DATABASE_URL": "postgresql://"})).build_app().openapi()
    schemas = document["components"]["schemas"]

    def row(name: str, place: str, member: Any, is_required: bool) -> list[str]:
        choices = [schemas[inner] for inner in _references(member) if "enum" in schemas[inner]]
        meaning = _meaning(member | {"anyOf": [*member.get("anyOf", ()), *choices]})
        return [f"`{name}`", place, "required" if is_required else _shown(member.get("default")), meaning]

    def models_in(message: Any) -> list[Any]:
        content = message.get("content", {}).get("application/json", {})
        return [schemas[name] for name in _references(content.get("schema"))]

    sections = []
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            given = [each for each in operation.get("parameters", ()) if each["in"] != "path"]
            rows = [row(each["name"], each["in"], each["schema"], each["required"]) for each in given]
            for body in models_in(operation.get("requestBody", {})):
                fields = {
                    name: each
                    for name, each in body["properties"].items()
                    if name not in schemas["ChangeRequest"]["properties"]
                }
                rows += [
                    row(name, "body", each, name in body.get("required", ())) for name, each in fields.items()
                ]
            replies = models_in(operation["responses"][min(operation["responses"])])
            is_change = replies == [schemas["ChangeReply"]]
            gives = " ".join(f"It answers with {_code(each['properties'])}." for each in replies)
            about = f"{' '.join(operation.get('description', '').split())} {'It is a change.' if is_change else gives}"
            sections += [
                f"## {method.upper()} {path}",
                about.strip(),
                _table(("Field", "In", "Default", "Meaning"), rows),
            ]
    intro = (
        f"A [change](../cli-and-api.md#changing) also takes {_code(schemas['ChangeRequest']['properties'])}. "
        f"Admin serves every reply's schema at `/docs`. {_SOURCE}"
    )
    return _page("# Routes", intro, *sections)


def pages() -> dict[str, str]:
    return {"keys.md": keys(), "commands.md": commands(), "routes.md": routes()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file_name, text in pages().items():
        (FOLDER / file_name).write_text(text)
