"""Checks the address sets, the `hd` signers behind them, and the names that `in_set` is given."""

from contextlib import suppress
from typing import Any

from rflow_chain.hexes import is_hex, to_address
from rflow_project.checks.checker import Checker
from rflow_project.expressions import set_questions, templates
from rflow_project.expressions.values import to_text
from rflow_project.models.project import Project
from rflow_project.models.signers import Hd
from rflow_values.errors import BadValue, declared
from rflow_values.problems import Report


def check_address_sets(checker: Checker) -> None:
    project = checker.project
    for name, each in project.address_sets.items():
        with checker.report.at("address_sets", name):
            if name in project.contracts or is_hex(name):
                raise BadValue(
                    "this name could be taken for a contract's, or for an address. Choose another."
                )
        if each.derive and not checker.draft.is_broken("signers", each.derive):
            with checker.report.at("address_sets", name, "derive"):
                if not declared(project.signers, each.derive, "signer").hd:
                    raise BadValue(
                        f"{each.derive} has no addresses to hand out. Name a signer that has `hd`."
                    )
                if (rival := project.derived_sets[each.derive]) != name:
                    raise BadValue(
                        f"the set {rival} would hand out the same addresses. Give each set a signer with its own path."
                    )
    for name, hd in project.hd_signers.items():
        if other := _overlapping(project, name, hd):
            checker.report.error(("signers", name, "hd"), overlap(other))


def overlap(other: str) -> str:
    return f"its addresses overlap those of signer {other}. Give it another path, such as m/44'/60'/1'/0."


def _overlapping(project: Project, name: str, hd: Hd) -> str | None:
    """Another signer with a key on the same path. Only an executor can see the same phrase under two names."""
    for other, signer in project.signers.items():
        if signer.hd == hd and other != name:
            return other
        if signer.mnemonic and signer.mnemonic.phrase == hd.phrase:
            parent, _, last = signer.mnemonic.whole_path.rpartition("/")
            if parent == hd.path and last.isdigit():
                return other
    return None


def check_set_tests(project: Project, document: dict[str, Any], report: Report) -> None:
    """Reports each `in_set` that has the wrong arguments, or names no set."""
    for path, text in templates.texts(document.get("workflows")):
        references = []
        with suppress(BadValue):  # it is reported with the other expressions
            references = list(templates.references(text))
        if (set_questions.IN_SET,) in references:
            with report.at("workflows", *path):
                for name, address in set_questions.arguments_in(text):
                    if not name.references:
                        project.address_set(to_text(name.evaluate({})))
                    if not address.references:
                        to_address(address.evaluate({}))
