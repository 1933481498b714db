"""Checks that each name in an expression will exist when it is evaluated."""

from collections.abc import Collection, Iterable
from typing import Any

from pydantic import BaseModel, RootModel

from rflow_chain.hexes import check_chain, check_spelling
from rflow_project.expressions import templates
from rflow_project.expressions.helpers import FUNCTIONS
from rflow_project.expressions.sandbox import Reference
from rflow_values.errors import BadValue, shown, suggest
from rflow_values.problems import Location, Report


class Unavailable(str):
    """In place of a name that exists elsewhere, why it cannot be used here."""


# What is known of a value before the run: a map's keys with the outline of each, or None if nothing is.
Outline = dict[str, "Outline"] | Unavailable | None


def outline_of(names: Iterable[str]) -> dict[str, Outline]:
    return dict.fromkeys(names)


WITHOUT_SETS: dict[str, Outline] = {
    "in_set": Unavailable("in_set cannot be used here. Use it in `where` or in a step")
}
ERROR_OUTLINE = outline_of(["kind", "message", "step_id"])


def as_written(value: Any) -> Any:
    """A model as nested plain data, under the file's own keys."""
    if isinstance(value, RootModel):
        return value.root
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        return {info.alias or name: as_written(getattr(value, name)) for name, info in fields.items()}
    return value


def check_addresses(value: Any, location: Location, report: Report, chain_ids: Collection[int]) -> None:
    """Reports each address in the value whose checksum is wrong.

    A mistyped address would otherwise never match, or fail only once a run tries to pay it.
    """
    for path, text in templates.strings(value):
        with report.at(*location, *path):
            check_spelling(text)
            check_chain(text, chain_ids)


def check_expressions(value: Any, scope: dict[str, Outline], location: Location, report: Report) -> None:
    """Reports each expression in the value that cannot be read, or that uses a name which the scope lacks."""
    for path, text in templates.texts(as_written(value)):
        references: list[Reference] = []
        with report.at(*location, *path):
            references = list(templates.references(text))
        for reference in references:
            try:
                _check_reference(reference, scope)
            except BadValue as error:
                report.error((*location, *path), str(error))


def _check_reference(reference: Reference, scope: dict[str, Outline]) -> None:
    outline: Outline = scope
    for depth, name in enumerate(reference):
        if not isinstance(outline, dict) or (name.isdigit() and name not in outline):
            return
        if name not in outline:
            choices = [key for key, inner in outline.items() if not isinstance(inner, Unavailable)]
            owner = ".".join(reference[:depth])
            if dashed := next((key for key in choices if key.startswith(f"{name}-")), None):
                raise BadValue(f"a name with a dash is written {owner}['{dashed}']")
            what = "unknown step" if owner == "steps" else f"{owner} has no" if owner else "undefined name"
            raise BadValue(
                f"{what} {shown(name)}. {suggest(name, choices if owner else [*choices, *FUNCTIONS])}"
            )
        outline = outline[name]
        if isinstance(outline, Unavailable):
            raise BadValue(outline)
