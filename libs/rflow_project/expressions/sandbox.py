"""Compiles one expression with Jinja, made exact and kept away from Python's objects."""

import time
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import lru_cache, partial, reduce
from typing import Any

from jinja2 import StrictUndefined, TemplateError, TemplateSyntaxError, nodes
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from jinja2.visitor import NodeTransformer

from rflow_chain.hexes import check_spelling
from rflow_project.expressions import budget, helpers, values
from rflow_values import time_share
from rflow_values.errors import BadValue, shown
from rflow_values.numbers import UNITS, to_number

_WORTH_TIMING = 100  # steps. A workflow of small expressions never has to rest

_WRONG_KIND = (
    "a function or a slice got too many values, too few, or one of the wrong kind. "
    "If text is meant as a number, convert it with `int`."
)
Reference = tuple[str, ...]  # such as ("steps", "book", "body")


class ExpressionError(BadValue):
    pass


class _Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset(values.ARITHMETIC)
    intercepted_unops = frozenset("+-")

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        return values.calculate(operator, left, right)

    def call_unop(self, context: Context, operator: str, arg: Any) -> Any:
        return values.calculate(operator, 0, arg)

    def getitem(self, obj: Any, argument: Any) -> Any:
        """Reaches data only, so an event's argument may be called `items` or `values`."""
        if type(obj) is dict and type(argument) is str and argument in obj:
            return obj[argument]
        if type(obj) is list and type(argument) is int and 0 <= argument < len(obj):
            return obj[argument]
        values.defined(argument)
        if isinstance(values.defined(obj), Mapping):
            key = values.lookup_key(obj, argument)
            if key is not None:
                return obj[key]
        elif (
            isinstance(obj, list | tuple | str)
            and isinstance(argument, int)
            and -len(obj) <= argument < len(obj)
        ):
            return obj[argument]
        return self.undefined(hint=f"{shown(argument)} is undefined{'' if obj is not None else ' on null'}")

    getattr = getitem  # type: ignore[assignment]


def _method(owner: Any, name: str) -> Any:
    if isinstance(values.defined(owner), str) and name in helpers.TEXT_METHODS:
        budget.spend(len(owner) // (10 if name == "split" else 200))
        return getattr(owner, name)
    if isinstance(owner, dict) and name in helpers.MAP_METHODS:
        budget.spend(0 if name == "get" else len(owner) // 10)
        return partial(helpers.MAP_METHODS[name], owner)
    raise BadValue(f"there is no method {shown(name)} here")


def _compare_chain(operands: list[Any], operators: list[str]) -> bool:
    return all(map(values.compare, operators, operands, operands[1:]))


_ENVIRONMENT = _Sandbox(undefined=StrictUndefined, optimized=False)
_ENVIRONMENT.globals = {**helpers.METERED_FUNCTIONS, "null": None}
_ENVIRONMENT.tests = dict(helpers.METERED_TESTS)
_ENVIRONMENT.filters = {
    **helpers.METERED_FILTERS,
    "_number": to_number,
    "_compare": _compare_chain,
    "_method": _method,
    "_true": values.is_true,
    "_if_true": lambda value: value if values.is_true(value) else None,
}


def _exact_literals(source: str) -> str:
    """Rewrites number literals before Jinja's lexer can turn them into floats."""
    parts: list[str] = []
    number: str | None = None
    for _, kind, text in list(_ENVIRONMENT.lex("{{ " + source + " }}"))[1:-1]:
        if kind == "whitespace":
            continue
        if kind == "name" and text in UNITS and number is not None:
            parts[-1] = str(to_number(f"{number} {text}"))
        elif kind == "integer" and text[:2].lower() == "0x":
            parts.append(f'"{text}"')
        elif kind == "float":
            to_number(Decimal(text))
            parts.append(f'("{text}"|_number)')
        else:
            parts.append(text)
        number = text if kind in ("integer", "float") else None
    return " ".join(parts)


def _filter(name: str, subject: nodes.Node, *arguments: nodes.Node) -> nodes.Filter:
    return nodes.Filter(subject, name, list(arguments), [], None, None)


def _holds_headers(node: nodes.Node) -> bool:
    """HTTP headers are stored in lower case, and can be named in any."""
    if isinstance(node, nodes.Getattr) and node.attr == "headers":
        match list(references_in(node)):
            case [("trigger" | "output", "headers") | ("steps", _, "headers")]:
                return True
    return False


class _Parser(Parser):
    def parse_pow(self) -> nodes.Expr:
        """Jinja reads 2 ** 3 ** 2 from the left, which nobody who writes it expects."""
        base = self.parse_unary()
        return nodes.Pow(base, self.parse_pow()) if self.stream.skip_if("pow") else base


class _Rewriter(NodeTransformer):
    """Routes the operators that the sandbox cannot intercept to rflow's own rules."""

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        self.generic_visit(node)
        operands = nodes.List([node.expr, *(operand.expr for operand in node.ops)])
        return _filter("_compare", operands, nodes.List([nodes.Const(operand.op) for operand in node.ops]))

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        self.generic_visit(node)
        return _filter("join", nodes.List(node.nodes))

    def visit_Not(self, node: nodes.Not) -> nodes.Node:
        self.generic_visit(node)
        return nodes.Not(_filter("_true", node.node))

    def visit_And(self, node: nodes.And) -> nodes.Node:
        self.generic_visit(node)
        return nodes.And(_filter("_true", node.left), node.right)

    def visit_Or(self, node: nodes.Or) -> nodes.Node:
        self.generic_visit(node)
        return nodes.Or(_filter("_if_true", node.left), node.right)

    def visit_CondExpr(self, node: nodes.CondExpr) -> nodes.Node:
        self.generic_visit(node)
        return nodes.CondExpr(_filter("_true", node.test), node.expr1, node.expr2)

    def visit_Getitem(self, node: nodes.Getitem) -> nodes.Node:
        self.generic_visit(node)
        if _holds_headers(node.node):
            node.arg = _filter("lower", node.arg)
        return node

    def visit_Getattr(self, node: nodes.Getattr) -> nodes.Node:
        self.generic_visit(node)
        if _holds_headers(node.node):
            node.attr = node.attr.lower()
        return node

    def visit_Const(self, node: nodes.Const) -> nodes.Node:
        if isinstance(node.value, str):
            check_spelling(node.value)
        return node

    def visit_Name(self, node: nodes.Name) -> nodes.Node:
        return nodes.Call(node, [], [], None, None) if node.name == "now" else node

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        callee = node.node
        self.generic_visit(node)
        if isinstance(callee, nodes.Name):  # `now` is called once, with or without its brackets
            node.node = callee
        if isinstance(node.node, nodes.Getattr):
            node.node = _filter("_method", node.node.node, nodes.Const(node.node.attr))
        return node


def references_in(node: nodes.Node) -> Iterator[Reference]:
    path: list[str] = []
    inner = node
    while True:
        if isinstance(inner, nodes.Getattr):
            path.append(inner.attr)
        elif isinstance(inner, nodes.Getitem) and isinstance(inner.arg, nodes.Const):
            path.append(str(inner.arg.value))
        else:
            break
        inner = inner.node
    if not isinstance(inner, nodes.Name):
        for child in inner.iter_child_nodes():
            yield from references_in(child)
    elif inner.name not in _ENVIRONMENT.globals:
        yield (inner.name, *reversed(path))


def _lookups_of(node: nodes.Node) -> tuple[Any, ...] | None:
    """The name and then each key, if the expression only looks a value up, as most do."""
    match node:
        case nodes.Name(name=name) if name not in _ENVIRONMENT.globals:
            return (name,)
        case nodes.Getattr(node=owner, attr=key) | nodes.Getitem(node=owner, arg=nodes.Const(value=key)):
            return (*before, key) if (before := _lookups_of(owner)) else None
    return None


class Expression:
    def __init__(self, source: str, part: Callable[[nodes.Expr], nodes.Expr] = lambda whole: whole) -> None:
        """`part` makes what is to be evaluated out of the parsed source."""
        self.source = source.strip()
        try:
            parser = _Parser(_ENVIRONMENT, _exact_literals(source), state="variable")
            tree = _Rewriter().visit(part(parser.parse_expression()))
            if not parser.stream.eos:
                parser.fail(f"unexpected {parser.stream.current.value!r}")
            body = nodes.Template([nodes.Assign(nodes.Name("result", "store"), tree)]).set_lineno(1)
            for used in body.find_all(nodes.Filter):
                if used.name not in _ENVIRONMENT.filters:
                    parser.fail(f"there is no filter {used.name!r}")
            body.set_environment(_ENVIRONMENT)
            self.references = list(references_in(tree))
            self._lookups = _lookups_of(tree)
            self._render = _ENVIRONMENT.from_string(body).root_render_func  # type: ignore[arg-type]
            self._names = {reference[0] for reference in self.references}
            self._helpers = {
                name.name: _ENVIRONMENT.globals[name.name]
                for name in body.find_all(nodes.Name)
                if name.name in _ENVIRONMENT.globals
            }
        except (TemplateSyntaxError, ValueError) as error:
            why = str(error).splitlines()[0].replace("'end of template'", "end").rstrip(".")
            hint = " Use and, or and not." if any(sign in source for sign in ("&&", "||", "!")) else ""
            raise ExpressionError(f"cannot read the expression {shown(self.source)}: {why}.{hint}") from None
        except (RecursionError, SyntaxError, MemoryError):
            raise ExpressionError(f"the expression {shown(self.source)} is nested too deeply") from None

    def evaluate(self, scope: Mapping[str, Any]) -> Any:
        started = time.perf_counter()
        budget.begin()
        try:
            return values.to_plain(self._result(scope))
        except (TypeError, AttributeError):
            raise ExpressionError(f"${{{{ {self.source} }}}}: {_WRONG_KIND}") from None
        except (TemplateError, ValueError, LookupError, ArithmeticError, RecursionError) as error:
            raise ExpressionError(f"${{{{ {self.source} }}}}: {error}") from None
        finally:
            if budget.end() > _WORTH_TIMING:
                time_share.charge(time.perf_counter() - started)

    def _result(self, scope: Mapping[str, Any]) -> Any:
        if self._lookups and self._lookups[0] in scope:
            return reduce(_ENVIRONMENT.getitem, self._lookups[1:], scope[self._lookups[0]])
        # Only the names that it uses, where Jinja's own way would copy every helper and the whole scope.
        names = self._helpers | {name: scope[name] for name in self._names if name in scope}
        context = Context(_ENVIRONMENT, names, None, {})
        for _ in self._render(context):
            pass
        return context.vars["result"]


compile_expression = lru_cache(maxsize=10_000)(Expression)
