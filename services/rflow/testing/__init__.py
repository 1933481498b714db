"""Testing a project: `play` needs nothing running, and the `rflow_stack` fixture gives a real local stack."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rflow.testing.local_stack import LocalStack as LocalStack
    from rflow.testing.playing import Played as Played
    from rflow.testing.playing import play as play

# pytest imports this package in every run, for the fixture. The rest takes a second to import.
_MODULES = {"LocalStack": "local_stack", "Played": "playing", "play": "playing"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"rflow.testing has no {name}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
