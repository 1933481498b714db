"""Loading the project file for a command."""

from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo

import typer

from rflow_project.loading import ProjectFile, load_project
from rflow_project.models.project import Project


def load(path: Path, variables: Mapping[str, str] | None = None) -> ProjectFile:
    file = load_project(path, variables)
    for warning in file.warnings:
        typer.secho(warning, err=True, fg="yellow")
    return file


def print_next_times(project: Project) -> None:
    """Prints each schedule's next three times, as the clocks of its zone will show them."""
    for name, workflow in project.workflows.items():
        if timetable := workflow.timetable:
            times = islice(timetable.times_after(datetime.now(UTC)), 3)
            zone = ZoneInfo(timetable.timezone)
            listed = ", ".join(time.astimezone(zone).isoformat() for time in times)
            typer.echo(f"  {name} next fires at {listed or 'no time in the years ahead'}")
