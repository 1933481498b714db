"""Checks that signers and their policies name things that exist."""

from rflow_chain.hexes import is_hex, to_address
from rflow_project.checks.checker import Checker
from rflow_project.models.policy import Policy
from rflow_project.models.signers import Signer
from rflow_values.errors import BadValue, declared, nearest
from rflow_values.problems import Location


def check_signer(checker: Checker, name: str, signer: Signer) -> None:
    location = ("signers", name)
    if checker.draft.is_broken(*location):
        return
    if signer.policy:
        _check_policy(checker, signer.policy, (*location, "policy"))
        if signer.source is None and signer.policy.allow_sign:
            checker.report.error((*location, "policy", "allow_sign"), "only a signer with a key can sign")
    for index, member in enumerate(signer.pool or ()):
        _check_key(checker, member, (*location, "pool", index))
        if member in signer.keys[:index]:
            checker.report.error((*location, "pool", index), f"{member} is in the pool already")
    if safe := signer.safe:
        _check_key(checker, safe.key, (*location, "safe", "module" if safe.module else "proposer"))
        checker.check_channels(safe.notify or (), (*location, "safe", "notify"))
        if (
            safe.proposer
            and not checker.draft.broken
            and len(checker.project.networks_used[name] - {None}) > 1
        ):
            message = f"a service is for one network, and {name} sends on several. Declare a signer for each."
            checker.report.error((*location, "safe", "service"), message)


def _check_key(checker: Checker, name: str, location: Location) -> None:
    if not checker.draft.is_broken("signers", name):
        with checker.report.at(*location):
            if (signer := declared(checker.project.signers, name, "signer")).source is None:
                raise BadValue(f"{name} is {signer.noun}. Name a signer that has a key.")


def _check_policy(checker: Checker, policy: Policy, location: Location) -> None:
    project = checker.project
    report = checker.report

    def check_place(name: str, *at: str | int) -> None:
        if not checker.draft.is_broken("contracts", name):
            with report.at(*location, *at):
                _ = to_address(name) if is_hex(name) else project.contract(name)

    for key in ("allow_to", "allow_recipients"):
        for index, name in enumerate(getattr(policy, key) or ()):
            if name not in {*project.address_sets, *project.contracts} and nearest(
                name, project.address_sets
            ):
                with report.at(*location, key, index):
                    declared({**project.contracts, **project.address_sets}, name, "contract or address set")
            elif name not in project.address_sets or name in project.contracts:
                check_place(name, key, index)
            elif not project.address_sets[name].allow_in_policy:
                report.error(
                    (*location, key, index),
                    f"whoever can add to the set {name} could widen this policy. "
                    f"To allow that, add allow_in_policy: true to address_sets.{name}.",
                )
    for index, signable in enumerate(policy.allow_sign):
        if isinstance(signable.domain, str):
            check_place(signable.domain, "allow_sign", index, "domain")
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
