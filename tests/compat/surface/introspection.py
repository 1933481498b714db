"""The commands and errors of the rflow that is installed, which no document lists in full.

A release's own Python runs this file as a script, so it imports nothing from the tests.
"""

import json
from enum import StrEnum
from importlib import import_module
from unittest.mock import patch

import typer

from rflow_admin.problems import ApiError, Code


def commands():
    """The surface of `rflow` and `rflowctl`, with their hidden commands and flags."""
    surface = {}
    for program in ("rflow", "rflowctl"):
        with patch.object(typer.Typer, "__call__", autospec=True) as call:
            import_module(f"{program}.cli").main()
        surface |= _command(program, typer.main.get_command(call.call_args.args[0]))
    return surface


def _command(name, command):
    surface = {name: set()}
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    for parameter in command.params:
        if parameter in arguments:
            spellings = [f"<{arguments.index(parameter) + 1}>"]
        else:
            spellings = [*parameter.opts, *parameter.secondary_opts]
        surface |= {f"{name} {spelling}": _words(parameter) for spelling in spellings}
    for flag in command.context_settings.get("help_option_names", ()):
        surface[f"{name} {flag}"] = {"flag"}
    for word, subcommand in getattr(command, "commands", {}).items():
        surface |= _command(f"{name} {word}", subcommand)
    return surface


def _words(parameter):
    words = {f"={choice}" for choice in parameter.type_descriptor.choices or ()}
    words.add("flag" if getattr(parameter, "is_flag", False) else "value")
    if parameter.required:
        words.add("required")
    if getattr(parameter, "multiple", False) or parameter.nargs == -1:
        words.add("repeatable")
    return words


def errors():
    """The surface of the API's error codes, each with its status, and of the kinds of a run's error."""
    import_module("rflow_executor.service")  # so that ErrorKind is defined, in whichever module
    (kinds,) = (enum for enum in StrEnum.__subclasses__() if enum.__name__ == "ErrorKind")
    codes = {f"code {code}": {str(ApiError(code, "").status_code)} for code in Code}
    return codes | {f"kind {kind}": set() for kind in kinds}


if __name__ == "__main__":
    print(json.dumps({"commands": commands(), "errors": errors()}, default=list))
