"""Reads YAML into plain data, keeping each value's line.

The data is built from the parser's events, for two reasons: YAML's own typing would make an address an
integer and 0.1 a float, and an alias bomb must be measured before it is expanded.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

import yaml
from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from rflow_values.errors import BadValue
from rflow_values.numbers import is_decimal, to_decimal, to_number
from rflow_values.problems import Location, Problem, Report

MAX_BYTES = 5_000_000
MAX_DEPTH = 50
_TOO_DEEP = f"the file is nested past the limit of {MAX_DEPTH} levels"
_NODE = (events.NodeEvent, yaml.NodeEvent)
_ALIAS = (events.AliasEvent, yaml.AliasEvent)
_SCALAR = (events.ScalarEvent, yaml.ScalarEvent)
_SEQUENCE_START = (events.SequenceStartEvent, yaml.SequenceStartEvent)
_SEQUENCE_END = (events.SequenceEndEvent, yaml.SequenceEndEvent)
_MAPPING_END = (events.MappingEndEvent, yaml.MappingEndEvent)
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


class Unreadable(Exception):
    def __init__(self, line: int, message: str) -> None:
        self.problem = Problem((), message, line=line)


@dataclass(slots=True)
class Node:
    value: Any
    line: int
    size: int = 2
    depth: int = 1
    children: dict[str | int, tuple[int, "Node"]] = field(default_factory=dict)  # with the line of each key

    def line_of(self, location: Location) -> int:
        line = self.line
        node = self
        for part in location:
            # A list of one that is written bare has no [0] to step into.
            line, node = node.children.get(part, (line, node))
        return line

    def add(self, key: str | int, line: int, child: "Node") -> None:
        self.children[key] = (line, child)
        self.size += child.size + len(str(key))
        self.depth = max(self.depth, child.depth + 1)
        if self.size > MAX_BYTES:
            raise Unreadable(line, "with its aliases expanded, the file is past the limit of 5 MB")


def typed(text: str) -> Any:
    """What an unquoted scalar means. Digits with a leading zero are an identifier, and stay text."""
    if len(text) < 100 and text.isascii() and text.isdigit() and text[0] != "0":
        return int(text)
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if not is_decimal(text) or re.match(r"-?0\d", text):
        return text
    number = to_number(text)
    return number if isinstance(number, int) else to_decimal(number)


def read_yaml(content: bytes, report: Report) -> Node:
    if len(content) > MAX_BYTES:
        raise Unreadable(1, "the file is past the limit of 5 MB")
    # libyaml reads forty times as fast, which a limit that is passed late in a large file needs. It refuses some valid
    # YAML 1.2, such as a dot in an anchor's name, so its errors are not the last word.
    try:
        found = Report()
        root = _Builder(yaml.parse(content, yaml.CSafeLoader), found).document()
        report.problems += found.problems
        return root
    except yaml.YAMLError as error:
        if (
            isinstance(error, yaml.MarkedYAMLError)
            and error.problem_mark
            and "nesting depth" in str(error.problem)
        ):
            raise Unreadable(
                error.problem_mark.line + 1, _TOO_DEEP
            ) from None  # it looks ahead of the builder
    try:
        return _Builder(YAML(typ="safe", pure=True).parse(content), report).document()
    except ReaderError as error:
        line = content[: error.position].count(b"\n") + 1
        raise Unreadable(line, f"cannot read the text: {error.reason}. Save the file as UTF-8.") from None
    except MarkedYAMLError as error:
        # The parser's own message quotes the line, which may hold a secret.
        line = error.problem_mark.line if error.problem_mark else 0
        near = b"".join(content.splitlines()[line : line + 1])
        raise Unreadable(line + 1, f"not valid YAML: {error.problem}. {_syntax_fix(near)}") from None


def _syntax_fix(line: bytes) -> str:
    if b"\t" in line:
        return "Indent with spaces, not tabs."
    if "\N{NO-BREAK SPACE}".encode() in line:
        return "This line has a non-breaking space, as text copied from a page does. Type it again."
    if line.lstrip().startswith(b"```"):
        return "This line is a Markdown fence. Remove it."
    if b"${" in line:
        return 'Put the value in quotes: "${...}".'
    return "Check the indentation, quotes and brackets here and on the line above."


class _Builder:
    def __init__(self, stream: Iterator[Any], report: Report) -> None:
        self._events = stream
        self._report = report
        self._anchors: dict[str, Node] = {}

    def document(self) -> Node:
        root = Node(None, 1)
        for event in self._events:
            if isinstance(event, _NODE):
                node = self._node(event, ())
                if root.value is None:
                    root = node
                elif node.value is not None:
                    _refuse(event, "the file holds more than one YAML document. Remove the --- above.")
        return root

    def _node(self, event: Any, location: Location) -> Node:
        if len(location) >= MAX_DEPTH:
            _refuse(event, _TOO_DEEP)
        if isinstance(event, _ALIAS):
            node = self._anchors.get(str(event.anchor))
            if node is None:
                _refuse(event, f"the alias *{event.anchor} has no anchor above it. Quote it if it is text.")
            if len(location) + node.depth > MAX_DEPTH:
                _refuse(event, f"with its aliases expanded, the file is past the limit of {MAX_DEPTH} levels")
            return node
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            self._report.error(location, "YAML tags are not supported. Remove the one that starts with !.")
        if isinstance(event, _SCALAR):
            node = Node(event.value, _line(event), size=len(event.value) + 2)
            if not event.style and event.tag is None:
                try:
                    node.value = typed(event.value)
                except BadValue as error:
                    self._report.error(location, str(error))
        elif isinstance(event, _SEQUENCE_START):
            node = self._sequence(event, location)
        else:
            node = self._mapping(event, location)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _sequence(self, start: Any, location: Location) -> Node:
        node = Node([], _line(start))
        while not isinstance(event := next(self._events), _SEQUENCE_END):
            child = self._node(event, (*location, len(node.value)))
            node.add(len(node.value), _line(event), child)
            node.value.append(child.value)
        return node

    def _mapping(self, start: Any, location: Location) -> Node:
        node = Node({}, _line(start))
        merged = []
        while not isinstance(event := next(self._events), _MAPPING_END):
            if not isinstance(event, _SCALAR):
                _refuse(event, 'a key must be plain text. An expression is written "${{ ... }}".')
            key = event.value
            child = self._node(next(self._events), (*location, event.value))
            if key == "<<" and not event.style:
                merged += (
                    [item for _, item in child.children.values()]
                    if isinstance(child.value, list)
                    else [child]
                )
            elif key in node.children:
                message = f'duplicate key "{key}", first on line {node.children[key][0]}. Remove one of them.'
                self._report.error(location, message, _line(event))
            else:
                node.add(key, _line(event), child)
        for source in merged:
            if not isinstance(source.value, dict):
                _refuse(start, "only maps can be merged with <<")
            for name, (line, child) in source.children.items():
                if name not in node.children:
                    node.add(name, line, child)
        node.value = {name: child.value for name, (_, child) in node.children.items()}
        return node


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _refuse(event: Any, message: str) -> NoReturn:
    raise Unreadable(_line(event), message)
