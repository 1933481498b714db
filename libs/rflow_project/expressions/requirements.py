"""The values that a trigger's `where` needs of a log's arguments, which a node can then filter by."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from jinja2 import nodes

from rflow_project.expressions import templates
from rflow_project.expressions.sandbox import Expression, references_in
from rflow_values.errors import BadValue

_SAME_FOR_EVERY_LOG = ("vars", "contracts", "signers", "matrix")
_Needs = dict[str, list[nodes.Expr]]  # by argument: lists, one of which must hold its value


def required_values(condition: Any, scope: Mapping[str, Any]) -> dict[str, list[Any]]:
    """For each argument that the condition pins down, every value for which it could hold."""
    if (whole := templates.whole_expression(condition)) is None:
        return {}
    try:
        found = _requirements(whole.source).evaluate(scope)
    except BadValue:  # then the condition fails too, and each log must get its dead letter
        return {}
    return {
        name: [value for part in parts for value in part]
        for name, parts in found.items()
        if all(isinstance(part, list | dict) for part in parts)
    }


@lru_cache(maxsize=1000)
def _requirements(source: str) -> Expression:
    def as_map(whole: nodes.Expr) -> nodes.Expr:
        return nodes.Dict(
            [nodes.Pair(nodes.Const(name), nodes.List(parts)) for name, parts in _needs(whole).items()]
        )

    return Expression(source, as_map)


def _needs(node: nodes.Node) -> _Needs:
    if isinstance(node, nodes.And):
        return _needs(node.right) | _needs(node.left)
    if isinstance(node, nodes.Or):
        right = _needs(node.right)
        return {name: parts + right[name] for name, parts in _needs(node.left).items() if name in right}
    if not isinstance(node, nodes.Compare) or len(node.ops) > 1:
        return {}
    operator = node.ops[0].op
    sides = (node.expr, node.ops[0].expr)
    for tested, given in (sides, sides[::-1]) if operator == "eq" else (sides,) if operator == "in" else ():
        name = _argument(tested)
        if name and all(path[0] in _SAME_FOR_EVERY_LOG for path in references_in(given)):
            return {name: [nodes.List([given]) if operator == "eq" else given]}
    return {}


def _argument(node: nodes.Node) -> str | None:
    """The name of the log's argument that the node is, with nothing done to it."""
    match node:
        case (
            nodes.Getattr(node=owner, attr=str(name))
            | nodes.Getitem(node=owner, arg=nodes.Const(value=str(name)))
        ):
            match owner:
                case nodes.Getattr(node=nodes.Name(name="trigger"), attr="args"):
                    return name
    return None
