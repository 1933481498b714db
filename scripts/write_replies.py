"""Writes the client's reply types from admin's OpenAPI document. `make docs` runs it."""

import keyword
import re
from pathlib import Path

from rflow_admin.service import Admin
from rflow_runtime.settings import Settings

PATH = Path(__file__).parents[1] / "libs" / "rflow_sdk" / "replies.py"

_HEAD = '''"""The API's replies. `make docs` writes this file from admin's own models."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID
'''
_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_FORMATS = {"uuid": "UUID", "date-time": "datetime"}


def _annotation(schema, schemas):
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        # A later release may add a word, which an enum would refuse.
        return "str" if "enum" in schemas[name] else name
    if "anyOf" in schema:
        return " | ".join(_annotation(part, schemas) for part in schema["anyOf"])
    match schema.get("type"):
        case "array":
            return f"list[{_annotation(schema.get('items', {}), schemas)}]"
        case "object":
            values = schema.get("additionalProperties")
            return f"dict[str, {_annotation(values if isinstance(values, dict) else {}, schemas)}]"
        case ["integer", "string"]:
            return "int"
        case kind:
            return _FORMATS.get(schema.get("format")) or _SCALARS.get(kind, "Any")


def _named_in(part):
    return set(re.findall(r"#/components/schemas/([\w-]+)", str(part)))


def _field(name, schema, is_required, schemas):
    assert not keyword.iskeyword(name), name
    default = "" if is_required else f" = {schema.get('default')!r}".replace("'", '"')
    return f"    {name}: {_annotation(schema, schemas)}{default}\n"


def text():
    document = Admin(Settings({"DATABASE_URL": "postgresql://"})).build_app().openapi()
    schemas = document["components"]["schemas"]
    calls = [
        call for path, calls in document["paths"].items() if path.startswith("/v1") for call in calls.values()
    ]
    names = _named_in(
        [reply for call in calls for status, reply in call["responses"].items() if status < "300"]
    )
    while more := _named_in([schemas[name] for name in names]) - names:
        names |= more
    classes = [
        f"\n\n@dataclass(frozen=True, kw_only=True)\nclass {name}:\n"
        + "".join(
            _field(field, schema, field in schemas[name].get("required", ()), schemas)
            for field, schema in schemas[name]["properties"].items()
        )
        for name in sorted(names)
        if "properties" in schemas[name] and not name.startswith("Listing")
    ]
    return _HEAD + "".join(classes)


if __name__ == "__main__":
    PATH.write_text(text())
