"""`addresses`."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from rflow_values.errors import BadValue, shown
from rflowctl import client, output
from rflowctl.changing import Reason, Yes, change, post, refuse_unless
from rflowctl.output import After, Json, Limit
from rflowctl.text import cell, moment

app = output.group("List and change address sets.")
SetName = Annotated[str, typer.Argument(metavar="SET")]
Addresses = Annotated[list[str], typer.Argument(metavar="ADDRESS...")]
_ROWS_A_REQUEST = 5000
_BYTES_A_REQUEST = 900_000


@app.command("ls")
def list_addresses(
    name: Annotated[
        str | None, typer.Argument(metavar="[SET]", help="Without it, the sets are listed.")
    ] = None,
    address: Annotated[str | None, typer.Option(help="Only this one.")] = None,
    key: Annotated[str | None, typer.Option(help="Only this key's.")] = None,
    limit: Limit = None,
    after: After = None,
    as_json: Json = False,
) -> None:
    """List a set's addresses, with the path of each that is derived."""
    if name is None and (address or key):
        client.fail("name the set to look in", client.USAGE)
    if name is None:
        about = {
            "set": "name",
            "signer": "signer",
            "path": "path",
            "next index": "next_index",
            "stopped": "stopped",
        }
        output.show_list("address-sets", as_json, about)
        return
    columns: output.Columns = {
        **{each: each for each in ("address", "key", "path", "state")},
        "added": lambda member: moment(member["created_at"]),
    }
    path = client.route("address-sets", name)
    output.show_list(path, as_json, columns, address=address, key=key, limit=limit, after=after)


@app.command()
def add(
    name: SetName,
    addresses: Addresses,
    key: Annotated[str | None, typer.Option(help="What goes with them, such as a customer's id.")] = None,
    reason: Reason = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Add addresses to a set."""
    pairs = [{"address": address, "key": key} for address in addresses]
    change(client.route("address-sets", name, "add"), yes, as_json, addresses=pairs, reason=reason)


@app.command()
def remove(
    name: SetName, addresses: Addresses, reason: Reason = None, yes: Yes = False, as_json: Json = False
) -> None:
    """Remove addresses from a set."""
    change(client.route("address-sets", name, "remove"), yes, as_json, addresses=addresses, reason=reason)


@app.command()
def derive(name: SetName, key: str, reason: Reason = None, yes: Yes = False, as_json: Json = False) -> None:
    """Give a key its address, which is the same for ever."""
    change(client.route("address-sets", name, "derive"), yes, as_json, key=key, reason=reason)


@app.command()
def resume(
    name: SetName,
    next_index: Annotated[int, typer.Option(help="Above any that has been handed out.")],
    reason: Reason = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Derive again after a restore, from this index on."""
    change(client.route("address-sets", name, "resume"), yes, as_json, next_index=next_index, reason=reason)


@app.command("import")
def import_addresses(
    name: SetName,
    file: Annotated[
        Path, typer.Argument(help="A CSV file with the columns address and key, or an address a line.")
    ],
    reason: Reason = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Add a file's addresses. After a restore, this also has the set derive again."""
    from rflowctl.address_lists import read_pairs

    try:
        parts = _in_parts(read_pairs(file))
    except BadValue as error:
        client.fail(f"{file}: {error}", client.USAGE)
    path = client.route("address-sets", name, "add")
    requests = [{"addresses": part, "resume": part is parts[-1], "reason": reason} for part in parts]
    if len(requests) == 1:
        change(path, yes, as_json, **requests[0])
        return
    # A later part of a derived set's addresses can be found only once those before it are in.
    is_derived = any(each["name"] == name and each["path"] for each in _sets(as_json))
    if is_derived and (twice := _repeated_key(parts)):
        client.fail(
            f"{file}: the key {shown(twice)} has two addresses, and a derived one has only one", client.USAGE
        )
    checked = [{**requests[0], "resume": True}] if is_derived else requests
    plans = [post(path, as_json, request).json()["plan"] for request in checked]
    typer.echo(
        f"Plan: add {sum(map(len, parts)):,} address(es) to {cell(name)}, in {len(parts)} parts", err=as_json
    )
    for warning in dict.fromkeys(warning for plan in plans for warning in plan["warnings"]):
        output.warn(warning, err=as_json)
    refuse_unless(yes)
    total: Counter[str] = Counter()
    for done, request in enumerate(requests):
        try:
            total.update(post(path, as_json, {**request, "confirm": True}).json()["result"])
        except typer.Exit:
            output.warn(
                f"{done} of {len(parts)} parts were applied. Mend the file, and import all of it again",
                err=True,
            )
            raise
    typer.echo(
        json.dumps({"applied": True, "result": total})
        if as_json
        else f"Applied. {total['added']:,} were added."
    )


def _sets(as_json: bool) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = client.request("GET", "address-sets", as_json=as_json).json()["items"]
    return found


def _repeated_key(parts: list[list[dict[str, str | None]]]) -> str | None:
    counts = Counter(pair["key"] for part in parts for pair in part)
    return next((key for key, count in counts.items() if key and count > 1), None)


def _in_parts(pairs: list[dict[str, str | None]]) -> list[list[dict[str, str | None]]]:
    parts: list[list[dict[str, str | None]]] = [[]]
    size = 0
    for pair in pairs:
        if size > _BYTES_A_REQUEST or len(parts[-1]) == _ROWS_A_REQUEST:
            parts.append([])
            size = 0
        parts[-1].append(pair)
        size += len(json.dumps(pair)) + 2
    return parts
