"""The input of a manual trigger: JSON as it is typed, a JSON or YAML file, and spreadsheets."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rflow_values import exact_json
from rflow_values.errors import BadValue
from rflow_values.problems import Report
from rflow_values.yaml_reader import Unreadable, read_yaml
from rflowctl import client
from rflowctl.changing import RawJson
from rflowctl.spreadsheets import read_rows

_MAX_BYTES = 1_000_000  # of a request


def trigger_input(given: str | None, tables: Sequence[str]) -> RawJson:
    """The input as JSON, from `--input` and from each `--csv NAME=FILE`."""
    source = "--input"
    try:
        value: Any = {}
        if given is not None:
            value = _document(Path(given[1:])) if given.startswith("@") else exact_json.loads_untrusted(given)
        for table in tables:
            source = f"--csv {table}"
            name, _, path = table.partition("=")
            if not name or not path:
                raise BadValue("write it as NAME=FILE, such as rows=payroll.csv")
            if not isinstance(value, dict) or name in value:
                raise BadValue(f"the input must be a map that has no {name} yet")
            value[name] = read_rows(read_text(Path(path)))
    except BadValue as error:
        client.fail(f"{source}: {error}", client.USAGE)
    return RawJson(exact_json.dumps(value))


def read_text(path: Path, most_bytes: int = _MAX_BYTES) -> str:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            content = file.read(most_bytes + 1)
        if len(content) > most_bytes:
            raise BadValue(f"{path} is past the limit of {most_bytes // 1_000_000} MB")
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise BadValue(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise BadValue(f"{path} is not UTF-8 text. Save it as UTF-8, or from a spreadsheet as CSV UTF-8")
    return text


def _document(path: Path) -> Any:
    text = read_text(path)
    if path.suffix.lower() == ".json":
        return exact_json.loads_untrusted(text)
    report = Report()
    try:
        root = read_yaml(text.encode(), report)
    except Unreadable as error:
        raise BadValue(error.problem.describe(str(path), error.problem.line or 1)) from None
    for problem in report.problems:
        raise BadValue(problem.describe(str(path), problem.line or root.line_of(problem.location)))
    if root.value is None:
        raise BadValue(f"{path} is empty")
    return root.value
