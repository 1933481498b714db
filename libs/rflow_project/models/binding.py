"""`network`, `contract` and `signer` may depend on the matrix. Binding fills them in for one combination."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from rflow_project.expressions import templates

ROUTE_FIELDS = ("network", "contract", "signer")
_Routed = TypeVar("_Routed")


def bound(model: _Routed, matrix: Mapping[str, Any] | None) -> _Routed:
    """An action or a trigger. One that names nothing by an expression is returned as it is."""
    changes: dict[str, Any] = {
        name: templates.render_text(value, {"matrix": matrix or {}})
        for name in ROUTE_FIELDS
        if not templates.is_constant(value := getattr(model, name, None))
    }
    if (event := getattr(model, "event", None)) and (fixed := bound(event, matrix)) is not event:
        changes["event"] = fixed
    return model.model_copy(update=changes) if changes else model  # type: ignore[attr-defined]


def bindings(
    model: _Routed, combinations: Iterable[dict[str, Any]]
) -> list[tuple[_Routed, list[dict[str, Any]]]]:
    """Each distinct form of it, with the combinations that give that form."""
    found: dict[object, tuple[_Routed, list[dict[str, Any]]]] = {}
    for matrix in combinations:
        fixed = bound(model, matrix)
        route = tuple(getattr(getattr(fixed, "event", fixed), name, None) for name in ROUTE_FIELDS)
        found.setdefault(route, (fixed, []))[1].append(matrix)
    return list(found.values())
