"""Puts each contract's ABI file into the document, so that a stored revision needs no file."""

import json
from pathlib import Path
from typing import Any

from rflow_values.errors import BadValue
from rflow_values.problems import Report

MAX_BYTES = 50_000_000


def inline_abis(document: dict[str, Any], folder: Path, report: Report) -> None:
    contracts = document.get("contracts")
    for name, contract in contracts.items() if isinstance(contracts, dict) else ():
        abi = contract.get("abi") if isinstance(contract, dict) else None
        if isinstance(abi, str) and ("(" not in abi or abi.lower().endswith(".json")):
            contract["abi"] = None
            with report.at("contracts", name, "abi"):
                contract["abi"] = _read(folder / abi.replace("\\", "/"), abi)


def _read(path: Path, written: str) -> list[Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadValue(f"{written} is past the limit of 50 MB")
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise BadValue(
            f"cannot read {written}: {error.strerror}. The path starts at this file's folder."
        ) from None
    except BadValue:
        raise
    except (ValueError, RecursionError) as error:
        raise BadValue(f"{written} is not valid JSON: {error}") from None
    entries = content.get("abi") if isinstance(content, dict) else content
    if not isinstance(entries, list):
        raise BadValue(f'{written} holds no ABI. Expected a list, or an artifact with an "abi" list.')
    return entries
