"""Loading the project file for a command."""

from collections.abc import Mapping
from pathlib import Path

import typer

from rflow_project.loading import ProjectFile, load_project


def load(path: Path, variables: Mapping[str, str] | None = None) -> ProjectFile:
    file = load_project(path, variables)
    for warning in file.warnings:
        typer.secho(warning, err=True, fg="yellow")
    return file
