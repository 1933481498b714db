"""Puts each contract's ABI file into the document, so that a stored revision needs no file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeGuard

from rflow_chain.abi.signatures import NAMELESS, Declarations
from rflow_values.errors import BadValue, shown
from rflow_values.problems import Report

MAX_BYTES = 50_000_000


def inline_abis(document: dict[str, Any], folder: Path, report: Report) -> None:
    contracts = document.get("contracts")
    for name, contract in contracts.items() if isinstance(contracts, dict) else ():
        abi = contract.get("abi") if isinstance(contract, dict) else None
        parts = abi if isinstance(abi, list) else [abi]
        if any(map(_is_path, parts)):
            contract["abi"] = None
            with report.at("contracts", name, "abi"):
                contract["abi"] = [
                    entry for part in parts for entry in (_read(folder, part) if _is_path(part) else [part])
                ]


def _is_path(part: Any) -> TypeGuard[str]:
    if not isinstance(part, str) or part.strip() in NAMELESS or Declarations.is_one(part):
        return False
    return not any(sign in part for sign in "({") or part.lower().endswith(".json")


def _read(folder: Path, written: str) -> list[Any]:
    path = folder / written.replace("\\", "/")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadValue(f"{written} is past the limit of 50 MB")
        return _abi_in(json.loads(path.read_bytes()), written)
    except OSError as error:
        raise BadValue(
            f"cannot read {written}: {error.strerror}. The path starts at this file's folder."
        ) from None
    except BadValue:
        raise
    except (ValueError, RecursionError) as error:
        raise BadValue(f"{written} is not valid JSON: {error}") from None


def _abi_in(content: Any, written: str) -> list[Any]:
    """The ABI in an artifact, a compiler's output or metadata, or an explorer's reply."""
    match content:
        case [{"ABI": inner}] | {"abi": inner} | {"ABI": inner} | {"output": inner} | {"metadata": inner}:
            return _abi_in(inner, written)
        case list():
            return content
        case str() if content.lstrip().startswith(("[", "{")):
            return _abi_in(json.loads(content), written)
        case str():
            raise BadValue(f"{written} holds no ABI, but only this: {shown(content)}")
        case {"result": inner}:
            return _abi_in(inner, written)
        case {"contracts": dict(contracts)}:
            found = dict(_compiled(contracts))
            if len(found) == 1:
                return _abi_in(next(iter(found.values())), written)
            raise BadValue(
                f"{written} holds {len(found)} contracts: {', '.join(list(found)[:20])}. Give one's own file."
            )
    raise BadValue(f'{written} holds no ABI. Expected a list, or an artifact with an "abi" list.')


def _compiled(contracts: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each contract in solc's output, which may list them by file."""
    for name, member in contracts.items():
        if isinstance(member, dict):
            yield from [(name, member)] if "abi" in member or "metadata" in member else _compiled(member)
