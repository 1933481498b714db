"""Finding the kinds of action and of trigger. Each is one module, named for its key in the file."""

import inspect
import pkgutil
from collections.abc import Iterable, Mapping
from importlib import import_module
from types import ModuleType
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import Field, create_model

from rflow_project.models.base import Model, OrScalar, shorthand

_Kind = TypeVar("_Kind", bound="Kind")
_Part = TypeVar("_Part")


class Kind(Model):
    """What the model of an action and that of a trigger have in common."""

    kind: ClassVar[str]
    """Its key in the file, which `load_kinds` takes from its module's name."""
    shorthand: ClassVar[str | None] = None
    """The field that a bare value stands for, as in `delay: 5m`."""


def load_kinds(package: str, path: Iterable[str], base: type[_Kind]) -> dict[str, type[_Kind]]:
    """The model in each of a package's modules, by kind. Raises TypeError if one lacks a part."""
    kinds = {}
    for found in pkgutil.iter_modules(path):
        module = import_module(f"{package}.{found.name}")
        model = _only_model(module, base)
        missing = sorted(model.__abstractmethods__) + ([] if hasattr(model, "facts") else ["facts"])
        if missing:
            raise TypeError(f"{module.__name__}.{model.__name__} must define {' and '.join(missing)}")
        model.kind = found.name.removesuffix("_")  # a keyword, such as assert, cannot name a module
        kinds[model.kind] = model
    return kinds


def _only_model(module: ModuleType, base: type[_Kind]) -> type[_Kind]:
    models = [
        member
        for _, member in inspect.getmembers(module, inspect.isclass)
        if member.__module__ == module.__name__ and issubclass(member, base)
    ]
    if len(models) != 1:
        raise TypeError(f"{module.__name__} must define exactly one {base.__name__}")
    return models[0]


def field_name(model: type[Kind]) -> str:
    """The name of the kind's modules, and of the field that holds it."""
    return model.__module__.rpartition(".")[2]


def service_part(package: str, model: type[Kind], name: str, expected: type[_Part]) -> _Part:
    """What a service's own module for this kind gives under the name. Raises ImportError if it is missing."""
    module = f"{package}.{field_name(model)}"
    part = getattr(import_module(module), name, None)
    if not isinstance(part, expected):
        raise ImportError(f"{module} must define {name}, a {expected.__name__}")
    return part


def model_with_keys(name: str, kinds: Iterable[type[Kind]], others: Mapping[str, Any] = {}) -> type[Model]:
    """A model with an optional key for each of the kinds, and the other fields."""
    fields: dict[str, Any] = {}
    for model in kinds:
        annotation: Any = model | None
        if model.shorthand:
            annotation = Annotated[annotation, shorthand(model.shorthand), OrScalar]
        fields[field_name(model)] = (annotation, Field(None, alias=model.kind))
    return create_model(name, __base__=Model, **fields, **others)
