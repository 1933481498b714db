"""JSON Schemas and OpenAPI documents as surfaces. Fields go by their paths, so models may be renamed."""

from collections import defaultdict
from functools import reduce
from operator import getitem

from tests.compat.surface.facts import ANY, REQUIRED

_PROBLEM = "application/problem+json"
# How many times a model that contains itself is unfolded.
_MOST_NESTING = 2


def project_keys(schema):
    """The surface of what `rflow schema` prints."""
    return _fields("project", [schema], schema)


def routes(document):
    """The surface of /openapi.json."""
    surface = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            surface[route] = set(operation["responses"])
            surface |= _request(route, operation, document)
            surface |= _replies(route, operation, document)
    return surface


def _request(route, operation, document):
    inputs = [
        (f"{route} {parameter['in']}:{parameter['name']}", parameter["schema"], parameter.get("required"))
        for parameter in operation.get("parameters", ())
    ]
    body = operation.get("requestBody", {"content": {}})
    inputs += [(f"{route} body", form["schema"], body.get("required")) for form in body["content"].values()]
    surface = {}
    for name, schema, is_required in inputs:
        surface |= _fields(name, [schema], document)
        if is_required:
            surface[name].add(REQUIRED)
    return surface


def _replies(route, operation, document):
    surface = {}
    for status, reply in operation["responses"].items():
        for media_type, form in reply.get("content", {}).items():
            name = "problem" if media_type == _PROBLEM else f"{route} {status}"
            surface |= _fields(name, [form.get("schema", {})], document)
    return {name: words - {REQUIRED} for name, words in surface.items()}


def _fields(name, schemas, document, enclosing=()):
    """The surface of a value that may fit any of the schemas. A list's members go by the list's name."""
    forms = [form for schema in schemas for form in _forms(schema, document)]
    forms = [form for form in forms if enclosing.count(id(form)) < _MOST_NESTING]
    objects = [form for form in forms if form.get("type") == "object"]
    children = defaultdict(list)
    for form in objects:
        for key, child in (form.get("properties", {}) | form.get("patternProperties", {})).items():
            children[key].append(child)
        if isinstance(form.get("additionalProperties"), dict):
            children["*"].append(form["additionalProperties"])
    surface = {name: {word for form in forms for word in _words(form)}}
    for key, alternatives in children.items():
        surface |= _fields(f"{name}.{key}", alternatives, document, (*enclosing, *map(id, objects)))
        if all(key in form.get("required", ()) for form in objects):
            surface[f"{name}.{key}"].add(REQUIRED)
    return surface


def _forms(schema, document, followed=()):
    """The plain schemas behind references, unions and lists."""
    if reference := schema.get("$ref"):
        if reference not in followed:
            target = reduce(getitem, reference.split("/")[1:], document)
            yield from _forms(target, document, (*followed, reference))
    elif branches := schema.get("anyOf") or schema.get("oneOf"):
        for branch in branches:
            yield from _forms(branch, document, followed)
    else:
        yield schema
        if schema.get("items"):
            yield from _forms(schema["items"], document, followed)


def _words(form):
    types = form.get("type", ANY)
    values = [form["const"]] if "const" in form else form.get("enum", ())
    return {*([types] if isinstance(types, str) else types), *(f"={value}" for value in values)}
