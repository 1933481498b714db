"""Importing a project's functions. Nothing else in rflow imports users' code."""

import importlib
import sys
from pathlib import Path

from rflow_sdk.functions import Functions
from rflow_values.errors import RflowError

_loaded_from: dict[str, Path] = {}  # the modules that each project's own has brought in from its folder


def _forget_other_projects(home: Path) -> None:
    for name in [name for name, folder in _loaded_from.items() if folder != home]:
        del _loaded_from[name]
        sys.modules.pop(name, None)


def _is_beside(name: str, home: Path) -> bool:
    top = name.partition(".")[0]
    return (home / f"{top}.py").exists() or (home / top).is_dir()


def load_functions(folder: Path, module_name: str) -> Functions:
    """The `Functions` in the module, which is looked for in the project's folder first."""
    home = folder.resolve()
    top = module_name.partition(".")[0]
    _forget_other_projects(home)
    if str(home) in sys.path:
        sys.path.remove(str(home))
    sys.path.insert(0, str(home))
    importlib.invalidate_caches()
    # Tests may play two projects whose modules have one name.
    known = getattr(sys.modules.get(top), "__file__", None)
    if _is_beside(top, home) and known and home not in Path(known).resolve().parents:
        if top in sys.stdlib_module_names:
            raise RflowError(f"functions.module: Python has a module {top} of its own. Rename yours.")
        for name in [name for name in sys.modules if name.partition(".")[0] == top]:
            del sys.modules[name]
    before = set(sys.modules)
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if error.name not in (top, module_name):
            raise
        raise RflowError(f"functions.module: there is no module {module_name} in {home}") from None
    _loaded_from.update({name: home for name in sys.modules.keys() - before if _is_beside(name, home)})
    found = {id(member): member for member in vars(module).values() if isinstance(member, Functions)}
    if len(found) != 1:
        raise RflowError(
            f"{module_name} must have exactly one `functions = Functions()`, but it has {len(found)}"
        )
    return next(iter(found.values()))
