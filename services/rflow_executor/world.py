"""Everything outside the journal that a step can reach."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp

from rflow_project.models.project import Project
from rflow_runtime import secrets
from rflow_runtime.keys import Keyring
from rflow_runtime.nodes import Nodes


class _OnDemand(Mapping[str, Any]):
    def __init__(self, names: Collection[str], resolve: Callable[[str], Any]) -> None:
        self._names, self._resolve = names, resolve

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return self._resolve(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True)
class World:
    variables: Mapping[str, str]
    http: aiohttp.ClientSession
    nodes: Nodes
    keys: Keyring

    def secret(self, project: Project, name: str) -> str:
        return secrets.resolve(project.secrets[name], f"secrets.{name}", self.variables)

    def scope(self, project: Project) -> dict[str, Any]:
        """Each is resolved when it is used, so a missing variable holds up only the steps that need it."""
        return {
            "secrets": _OnDemand(project.secrets, lambda name: self.secret(project, name)),
            "signers": _OnDemand(
                project.signers, lambda name: {"address": self.keys.get(project, name).address}
            ),
        }
