"""Printing replies: as tables, or as the API's own JSON."""

import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from rflowctl import client
from rflowctl.text import cell

Json = Annotated[bool, typer.Option("--json", help="Print the API's reply.")]
Workflow = Annotated[str | None, typer.Option("--workflow", "-w", help="Only this workflow's.")]
WorkflowName = Annotated[str, typer.Argument(metavar="WORKFLOW")]
RunId = Annotated[str, typer.Argument(metavar="ID", help="The run's id.")]
Limit = Annotated[int | None, typer.Option(help="Items on a page. [default: 50]")]
_ITEMS_SHOWN = 100
Items = Annotated[
    int | None, typer.Option(help="How many of a for_each's items to list: 100, or all with --json.")
]
ItemsAfter = Annotated[int | None, typer.Option(help="How many of them to pass over.")]
OutputFile = Annotated[
    Path | None, typer.Option("--output", "-o", help="A file, in place of standard output.")
]
ErrorKind = Annotated[str | None, typer.Option(help="Only those whose error is of this kind.")]
After = Annotated[str | None, typer.Option(help="Where the page before ended.")]

# A heading, and the item's key or a function of the item.
Columns = Mapping[str, str | Callable[[Any], Any]]

_STYLES = {
    **dict.fromkeys(("completed", "confirmed", "OK", "closed", "approved"), "green"),
    **dict.fromkeys(
        ("dead_letter", "failed", "rollback_failed", "reverted", "BREACHED", "DOWN", "open"), "bold red"
    ),
}


def group(help: str) -> typer.Typer:
    return typer.Typer(help=help, no_args_is_help=True, rich_markup_mode=None)


def table(title: str | None, columns: Columns, items: Iterable[Any]) -> None:
    """Prints a table. No cell is ever cut or folded, so that ids and hashes can be copied."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(*(heading.upper() for heading in columns), box=None, pad_edge=False, header_style="dim")
    for item in items:
        texts = [cell(pick(item) if callable(pick) else item[pick]) for pick in columns.values()]
        grid.add_row(*(Text(text, _STYLES.get(text, "")) for text in texts))
    console = Console(width=100_000)
    with console.capture() as captured:
        console.print(grid if grid.row_count else "none")
    if title:
        typer.secho(f"\n{title}", bold=True)
    sys.stdout.writelines(f"{line.rstrip()}\n" for line in captured.get().splitlines())


def fields(values: Mapping[str, Any]) -> None:
    width = max(map(len, values), default=0)
    for name, value in values.items():
        if value is not None:
            typer.echo(f"{cell(name):{width}}  {cell(value)}")


def warn(message: str, *, err: bool = False) -> None:
    typer.secho(f"WARNING: {cell(message)}", fg="yellow", bold=True, err=err)


def show(path: str, as_json: bool, render: Callable[[Any], None], **query: Any) -> Any:
    reply = client.request("GET", path, as_json=as_json, params=query)
    if as_json:
        typer.echo(reply.text)
    else:
        render(reply.json())
        if name := query.get("workflow"):
            known = [workflow["name"] for workflow in client.request("GET", "status").json()["workflows"]]
            if name not in known:
                warn(f"the project has no workflow {name}. It has: {', '.join(known)}", err=True)
    return reply.json()


def download(path: str, file: Path | None, **query: Any) -> None:
    """Streams a reply to the file, or to standard output."""
    if file and file.is_dir():
        client.fail(f"cannot write {file}: it is a folder", client.USAGE)
    with client.stream("GET", path, params=query) as reply:
        if file is None:
            sys.stdout.buffer.writelines(reply.iter_bytes())
            return
        try:
            # An export that is cut short leaves an earlier file as it was.
            with (partial := file.with_name(f"{file.name}.partial")).open("wb") as written:
                written.writelines(reply.iter_bytes())
            partial.replace(file)
        except (OSError, ValueError) as error:
            client.fail(f"cannot write {file}: {getattr(error, 'strerror', error)}", client.USAGE)


def show_list(path: str, as_json: bool, columns: Columns, **query: Any) -> None:
    def render(page: Any) -> None:
        table(None, columns, page["items"])
        if page["next"]:
            typer.echo(f"There is more: add --after {page['next']}")

    show(path, as_json, render, **query)


def item_page(items: int | None, after: int | None, as_json: bool) -> dict[str, int | None]:
    """The query for a page of a for_each's items. A program gets them all, unless it asks for fewer."""
    return {"items": _ITEMS_SHOWN if items is None and not as_json else items, "items_after": after}


def more_items(reply: Any) -> None:
    if reply.get("next_items"):
        typer.echo(f"There are more items: add --items-after {reply['next_items']}")


def add_listing(app: typer.Typer, path: str, columns: Columns, help: str) -> None:
    """Gives the group an `ls` with no options but the usual ones."""

    @app.command("ls", help=help)
    def list_items(
        workflow: Workflow = None, limit: Limit = None, after: After = None, as_json: Json = False
    ) -> None:
        show_list(path, as_json, columns, workflow=workflow, limit=limit, after=after)
