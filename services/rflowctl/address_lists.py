"""Reads the file of `addresses import`: a sheet with the columns address and key, or one address to a line."""

import re
from pathlib import Path

from rflow_values.errors import BadValue, shown
from rflowctl.input_files import read_text
from rflowctl.spreadsheets import read_rows

_MAX_BYTES = 100_000_000
_ADDRESS = re.compile(r"0[xX][0-9a-fA-F]{40}")


def read_pairs(path: Path) -> list[dict[str, str | None]]:
    """Each address once, with its key if it has one."""
    text = read_text(path, _MAX_BYTES)
    if all(_ADDRESS.fullmatch(word) for word in text.split()):
        rows = [{"address": word} for word in text.split()]
    else:
        rows = [
            {name.lower(): cell for name, cell in row.items()}
            for row in read_rows(text, has_amounts=False, column="address")
        ]
    if not rows:
        raise BadValue(f"{path} has no addresses")
    # A key in a column of another name would be left out, and its deposits would come without it.
    if "address" not in rows[0] or ("key" not in rows[0] and len(rows[0]) > 1):
        raise BadValue(f"its columns are {', '.join(rows[0])}. Name them address and key")
    pairs: dict[str, dict[str, str | None]] = {}
    for row in rows:
        if not _ADDRESS.fullmatch(row["address"]):
            raise BadValue(f"expected an address (0x and 40 hex digits), but got {shown(row['address'])}")
        pair = {"address": row["address"], "key": row.get("key") or None}
        if pairs.setdefault(row["address"].lower(), pair)["key"] != pair["key"]:
            raise BadValue(f"{row['address']} is there twice, with different keys")
    return list(pairs.values())
