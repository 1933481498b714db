"""`network`, `contract` and `signer` may depend on the matrix. Binding fills them in for one combination."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from rflow_project.expressions import templates

ROUTE_FIELDS = ("network", "contract", "signer")
_Routed = TypeVar("_Routed")


class Route(NamedTuple):
    network: str | None
    contract: str | None
    signer: str | None


def routed_part(model: object) -> object:
    """The part of an action or a trigger that has the route's fields: its `event`, or else itself."""
    return getattr(model, "event", model)


def route_of(model: object) -> Route:
    """The network, contract and signer that an action or a trigger names, as far as it names any."""
    return Route(*(getattr(routed_part(model), name, None) for name in ROUTE_FIELDS))


def bound(model: _Routed, matrix: Mapping[str, Any] | None) -> _Routed:
    """An action or a trigger with its route filled in. One with no expression there is returned as it is."""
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
    found: dict[Route, tuple[_Routed, list[dict[str, Any]]]] = {}
    for matrix in combinations:
        fixed = bound(model, matrix)
        found.setdefault(route_of(fixed), (fixed, []))[1].append(matrix)
    return list(found.values())
