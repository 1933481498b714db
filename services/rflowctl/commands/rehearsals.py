"""`test` and `rehearse`."""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from rflowctl import client, jobs, output
from rflowctl.changing import RawJson, post
from rflowctl.client import route
from rflowctl.output import Json, WorkflowName
from rflowctl.text import cell, counts

# Gives the part of a project file that a workflow needs, as JSON. Only `rflow` can read one.
Excerpter = Callable[[Path, str], str]
Mocks = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Replies to HTTP calls and waits, by step id.")
]


def add_commands(app: typer.Typer, excerpt: Excerpter | None) -> None:
    config = typer.Option(
        None,
        "--config",
        "-c",
        metavar="FILE",
        hidden=not excerpt,
        help="A project file, in place of the applied one.",
    )

    def unapplied(path: Path | None, workflow: str) -> RawJson | None:
        if path and not excerpt:
            client.fail("-c needs the `rflow` command, in place of `rflowctl`", client.USAGE)
        return RawJson(excerpt(path, workflow)) if path and excerpt else None

    @app.command()
    def test(
        workflow: WorkflowName,
        trigger: Annotated[
            Path | None, typer.Option(metavar="FILE", help="What the run sees as `trigger`, in JSON or YAML.")
        ] = None,
        mocks: Mocks = None,
        file: Path | None = config,
        as_json: Json = False,
    ) -> None:
        """Play a workflow on a made-up trigger. Nothing is signed or sent. Exits 1 if a run fails."""
        _play(
            as_json,
            workflow=workflow,
            trigger=_content(trigger) or {},
            mocks=_content(mocks),
            project=unapplied(file, workflow),
        )

    @app.command("replay", hidden=True)
    @app.command()
    def rehearse(
        workflow: WorkflowName,
        from_block: Annotated[int, typer.Option()],
        to_block: Annotated[int, typer.Option()],
        network: Annotated[str | None, typer.Option(help="If the trigger listens on several.")] = None,
        mocks: Mocks = None,
        file: Path | None = config,
        as_json: Json = False,
    ) -> None:
        """Play a workflow on the real events of past blocks. Nothing is signed or sent. Exits 1 if a run fails."""
        blocks = {"from_block": from_block, "to_block": to_block, "network": network}
        _play(as_json, workflow=workflow, mocks=_content(mocks), project=unapplied(file, workflow), **blocks)


def _content(path: Path | None) -> str | None:
    """The file's text. JSON is sent as it is, and the server reads anything else as the project file's YAML."""
    if path is None:
        return None
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        client.fail(f"cannot read {path}: {getattr(error, 'strerror', 'it is not UTF-8')}", client.USAGE)
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    return RawJson(text)


def _play(as_json: bool, **fields: Any) -> None:
    path = route("rehearsals", post("rehearsals", as_json, fields).json()["id"])
    jobs.wait_for(path, "Rehearsing", "`rflowctl sessions clean` removes this rehearsal.", runs=False)
    report = output.show(path, as_json, _render)
    if report["status"] == "failed" or any(run["error"] for run in report["runs"]):
        raise typer.Exit(client.REFUSED)


def _render(report: Any) -> None:
    for number, run in enumerate(report["runs"], start=1):
        origin = [f"block {run['trigger']['block_number']}"] if "block_number" in run["trigger"] else []
        origin += [cell(value) for value in (run["trigger"].get("args"), run["matrix"]) if value]
        typer.secho(
            f"Run {number}: {run['status']}  {'  '.join(origin)}".rstrip(),
            fg="red" if run["error"] else "green",
            bold=True,
        )
        lines = [
            *_effects(run),
            *(
                [f"error   {run['error']['step_id'] or 'trigger'}: {run['error']['message']}"]
                if run["error"]
                else ()
            ),
            *([f"output  {cell(run['output'])}"] if run.get("output") is not None else ()),
            *(["its `where` does not hold"] if run["status"] == "skipped" else ()),
            *(f"DIFFERS {difference}" for difference in run["differences"]),
        ]
        for line in lines:
            typer.echo(f"  {cell(line)}")
    live = [run for run in report["runs"] if run["live_run_id"]]
    typer.secho(f"\nRuns: {counts(Counter(run['status'] for run in report['runs'])) or 'none'}", bold=True)
    if live:
        typer.echo(
            f"{len(live)} had a live run, and {sum(bool(run['differences']) for run in live)} of those differ from it"
        )
    for total in report["totals"]:
        typer.echo(f"Would move {cell(total['text'])}")
    for note in report["notes"]:
        output.warn(note)
    if report["error"]:
        typer.secho(f"The rehearsal failed: {cell(report['error'])}", fg="red")


def _effects(run: Any) -> list[str]:
    """A line for each HTTP call, send and notice, in the order of their steps."""
    effects = [
        *((call, "call", f"{call['method']} {call['url']}") for call in run["http_calls"]),
        *(
            (send, "send", send["summary"] + " (needs approval)" * send["needs_approval"])
            for send in run["sends"]
        ),
        *((notice, "notify", f"{notice['channel']}: {notice['message']}") for notice in run["notices"]),
    ]
    places = {step["id"]: place for place, step in enumerate(run["steps"])}
    effects.sort(key=lambda effect: places.get(effect[0]["step_id"], len(places)))
    return [f"{verb:8}{effect['step_id']}: {text}" for effect, verb, text in effects]
