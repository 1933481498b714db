"""From a file on disk to a checked project."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rflow_project.abi_files import inline_abis
from rflow_project.checks.address_sets import check_set_tests
from rflow_project.checks.project import check_project, check_written_addresses
from rflow_project.environment import read_environment, substitute
from rflow_project.models.functions import FunctionsHost
from rflow_project.models.project import Project
from rflow_project.shape import check_shape
from rflow_values.problems import InvalidProject, Problem, Report
from rflow_values.yaml_reader import MAX_BYTES, Node, Unreadable, read_yaml

_KEY_LIKE = re.compile(r"(0x)?[0-9a-fA-F]{64}")


@dataclass(frozen=True)
class ProjectFile:
    document: dict[str, Any]  # what a revision stores: variables filled in, ABIs inlined, secrets by name
    project: Project
    warnings: list[str]


def load_project(path: Path, variables: Mapping[str, str] | None = None) -> ProjectFile:
    """Raises InvalidProject with every error in the file."""
    report = Report()
    root = _read(path, report)
    written = {key: value for key, value in root.value.items() if not key.startswith("x-")}
    if variables is None:
        variables = read_environment(path.parent / ".env")
    document = substitute(written, variables, report)
    inline_abis(document, path.parent, report)
    _resolve_keystore_paths(document, path.parent)
    draft = check_shape(document, report)
    if draft.project:
        check_project(draft.project, draft, report)
        check_written_addresses(draft.project, document, report)
        check_set_tests(draft.project, document, report)

    def describe(problems: list[Problem]) -> list[str]:
        lines = {(p.line or root.line_of((*p.location, p.key or "")), p): None for p in problems}
        return [
            # Such a value may be a misplaced private key.
            _KEY_LIKE.sub("<32 bytes>", problem.describe(str(path), line))
            for line, problem in sorted(lines, key=lambda pair: pair[0])
        ]

    errors = [problem for problem in report.problems if not problem.is_warning]
    if errors or draft.project is None:
        raise InvalidProject("\n".join(describe(errors)))
    return ProjectFile(document, draft.project, describe(report.problems))


def read_document(path: Path) -> dict[str, Any]:
    """The file as it is written, unchecked and with no variable filled in."""
    return {key: value for key, value in _read(path, Report()).value.items() if not key.startswith("x-")}


def load_functions_host(path: Path) -> tuple[dict[str, Any], FunctionsHost]:
    """The file as it is written, and its `functions`. The rest may need variables that this process must not have."""
    document = read_document(path)
    report = Report()
    project = check_shape({"name": "", "functions": document.get("functions")}, report).project
    if report.problems or project is None or project.functions is None:
        why = "; ".join(problem.message for problem in report.problems) or "the file has none"
        raise InvalidProject(f"{path}: functions: {why}")
    return document, project.functions


def _read(path: Path, report: Report) -> Node:
    try:
        with path.open("rb") as file:
            root = read_yaml(file.read(MAX_BYTES + 1), report)
    except OSError as error:
        fix = "Name the file with -c, or make one with `rflow init`."
        raise InvalidProject(f"cannot read {path}: {error.strerror}. {fix}") from None
    except Unreadable as error:
        raise InvalidProject(error.problem.describe(str(path), error.problem.line or 1)) from None
    if not isinstance(root.value, dict):
        raise InvalidProject(
            f"{path}:{root.line}: expected a map with keys such as name, networks and workflows"
        )
    return root


def _resolve_keystore_paths(document: dict[str, Any], folder: Path) -> None:
    """A path starts at the file's folder, which executors do not know."""
    signers = document.get("signers")
    for signer in signers.values() if isinstance(signers, dict) else ():
        match signer:
            case {"keystore": {"path": str(path)}}:
                signer["keystore"]["path"] = str(folder.absolute() / path)
