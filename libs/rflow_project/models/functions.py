"""Where users' Python functions are, and how executors reach them."""

from typing import Annotated

from pydantic import AfterValidator

from rflow_project.models.base import Model, SecretName, Text
from rflow_project.models.chain import SecretUrl
from rflow_values.errors import BadValue, shown


def _module_name(text: str) -> str:
    name = text.removesuffix(".py").replace("/", ".")
    if not all(part.isidentifier() for part in name.split(".")):
        raise BadValue(f"{shown(text)} is not the name of a module. For jobs.py, write jobs.")
    return name


class FunctionsHost(Model):
    module: Annotated[Text, AfterValidator(_module_name)]
    """In the project's folder. Only `rflow functions` imports it."""
    url: SecretUrl = "http://127.0.0.1:8404"
    """Where executors reach `rflow functions`."""
    secret: SecretName
    """Signs each call and each reply."""
