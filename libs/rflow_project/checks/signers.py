"""Checks that a policy names things that exist."""

from rflow_chain.hexes import is_hex, to_address
from rflow_project.checks.checker import Checker
from rflow_project.models.signers import Policy
from rflow_values.errors import BadValue
from rflow_values.problems import Location


def check_policy(checker: Checker, policy: Policy, location: Location) -> None:
    project = checker.project
    report = checker.report

    def check_place(name: str, *at: str | int) -> None:
        if not checker.draft.is_broken("contracts", name):
            with report.at(*location, *at):
                _ = to_address(name) if is_hex(name) else project.contract(name)

    for key in ("allow_to", "allow_recipients"):
        for index, name in enumerate(getattr(policy, key) or ()):
            check_place(name, key, index)
    for index, name in enumerate(policy.allow_functions or ()):
        with report.at(*location, "allow_functions", index):
            contract, _, function = name.rpartition(".")
            if not contract:
                raise BadValue("write the contract too, as in Vault.pause")
            if not checker.draft.is_broken("contracts", contract):
                project.contract(contract).interface.function(function)
    for index, budget in enumerate(policy.budgets):
        if budget.token != "native":
            check_place(budget.token, "budgets", index, "token")
        if budget.token in project.contracts and any(
            each.factory for each in project.contracts[budget.token].deployments.values()
        ):
            report.error(
                (*location, "budgets", index, "token"),
                "a factory's children are different tokens. Give one's address.",
            )
        if (
            budget.network
            and checker.has_network(budget.network, (*location, "budgets", index))
            and budget.token in project.contracts
            and not checker.draft.is_broken("contracts", budget.token)
        ):
            with report.at(*location, "budgets", index, "network"):
                project.deployment(budget.token, budget.network)
