"""Runs every check."""

from dataclasses import replace
from typing import Any

from rflow_project.checks import results
from rflow_project.checks.address_sets import check_address_sets
from rflow_project.checks.checker import Checker
from rflow_project.checks.names import WITHOUT_SETS, Outline, check_addresses, check_expressions, outline_of
from rflow_project.checks.signers import check_signer
from rflow_project.checks.steps import check_steps
from rflow_project.expressions import templates
from rflow_project.models.chain import Deployment, Factory
from rflow_project.models.project import Project
from rflow_project.models.trigger import Trigger
from rflow_project.models.workflows import Workflow
from rflow_project.shape import Draft
from rflow_values.errors import BadValue, declared
from rflow_values.problems import Location, Report


def check_project(project: Project, draft: Draft, report: Report) -> None:
    checker = Checker(project, draft, report)
    _check_declarations(checker)
    check_address_sets(checker)
    for name, workflow in project.workflows.items():
        _check_workflow(replace(checker, combinations=workflow.combinations), name, workflow)


def check_written_addresses(project: Project, document: dict[str, Any], report: Report) -> None:
    """The models keep only the usual spelling of these addresses, so their own is looked up in the document."""
    check_addresses(document.get("signers"), ("signers",), report, project.chain_ids)
    for name, workflow in project.workflows.items():
        if isinstance(trigger := document["workflows"][name]["trigger"], dict) and workflow.chain_triggers:
            check_addresses(trigger, ("workflows", name, "trigger"), report, project.chain_ids)
    for name, contract in project.contracts.items():
        for network in contract.deployments.keys() & project.networks.keys():
            written = document["contracts"][name]["deployments"].get(network)
            at = ("contracts", name, "deployments", network)
            check_addresses(written, at, report, [project.networks[network].chain_id])


def _check_declarations(checker: Checker) -> None:
    project = checker.project
    report = checker.report
    owners: dict[int, str] = {}
    for name, network in project.networks.items():
        if (
            not checker.draft.is_broken("networks", name)
            and owners.setdefault(network.chain_id, name) != name
        ):
            message = f"network {owners[network.chain_id]} has this chain id too. Declare each chain once."
            report.error(("networks", name, "chain_id"), message)
        if (
            not checker.draft.is_broken("networks", name)
            and network.confirmations == "safe"
            and not network.facts.has_safe
        ):
            message = "this chain's nodes have no safe block. Use finalized or a number, or else set has_safe: true."
            report.error(("networks", name, "confirmations"), message)
    for name, contract in project.contracts.items():
        for entry in contract.interface.unreadable:
            if entry.is_typed:
                report.warn(("contracts", name, "abi"), entry.why)
        for network_name, deployment in contract.deployments.items():
            at = ("contracts", name, "deployments", network_name)
            if checker.has_network(network_name, at, key=()) and deployment.factory:
                _check_factory(checker, deployment, deployment.factory, network_name, (*at, "factory"))
    for name, signer in project.signers.items():
        check_signer(checker, name, signer)
    for name, token in project.config.tokens.items():
        for index, workflow in enumerate(token.workflows or ()):
            with report.at("config", "tokens", name, "workflows", index):
                if not checker.draft.is_broken("workflows", workflow):
                    declared(project.workflows, workflow, "workflow")
    check_addresses(project.vars, ("vars",), report, project.chain_ids)
    for path, _ in templates.texts(project.vars):
        report.error(("vars", *path), "vars hold plain values. Compute this in a set step.")
    checker.check_channels(project.incident_channels, ("config", "monitoring", "notify"))


def _check_factory(
    checker: Checker, deployment: Deployment, factory: Factory, network: str, location: Location
) -> None:
    if not checker.has_contract(factory.contract, location):
        return
    with checker.report.at(*location):
        parent = checker.project.deployment(factory.contract, network)
        if parent.factory:
            raise BadValue(f"{factory.contract} is made by a factory itself. Give it an address.")
        if deployment.start_block is None and parent.start_block is None:
            raise BadValue(
                "children are found from start_block on. Add it here, or to the factory's deployment."
            )
    with checker.report.at(*location, "event"):
        event = checker.project.contract(factory.contract).interface.event(factory.event, must_fit=True)
        if event.anonymous:
            raise BadValue(
                f"{event.name} is anonymous, so no log can be recognised as it. Choose another event."
            )
        addresses = {
            name: param
            for name, param in zip(event.argument_names, event.inputs, strict=True)
            if param.type == "address"
        }
        with checker.report.at(*location, "arg"):
            declared(addresses, factory.arg, "address argument")


def _check_trigger(checker: Checker, name: str, trigger: Trigger, scope: dict[str, Outline]) -> Outline:
    """What `trigger.` will hold, or None if that cannot be told."""
    location = ("workflows", name, "trigger", trigger.kind)
    if checker.draft.is_broken(*location):
        return None
    outlines = [form.check(checker, name, scope, location) for form in checker.forms_of(trigger, location)]
    return outlines[0] if outlines else None


def _check_workflow(checker: Checker, name: str, workflow: Workflow) -> None:
    report = checker.report
    location = ("workflows", name)
    scope = checker.base_scope()
    scope["matrix"] = None if checker.draft.is_broken(*location, "matrix") else outline_of(workflow.matrix)
    trigger = _check_trigger(checker, name, workflow.trigger, scope)
    scope["trigger"] = results.with_input(checker, workflow, trigger, location)
    if workflow.concurrency:
        check_expressions(
            workflow.concurrency.key, scope | WITHOUT_SETS, (*location, "concurrency", "key"), report
        )
    scope["run"] = outline_of(["id", "workflow"])
    after_steps = check_steps(checker, workflow.steps, scope, (*location, "steps"))
    results.check_output(checker, workflow, after_steps, location)
    results.check_signals(checker, workflow, location)
    results.check_counters(checker, workflow, location)
    check_addresses(workflow.matrix, (*location, "matrix"), report, checker.project.chain_ids)
    for path, _ in templates.texts(workflow.matrix):
        report.error(
            (*location, "matrix", *path), "a matrix holds plain values. Use a YAML anchor to share them."
        )
    if workflow.liveness:
        checker.check_channels(workflow.liveness.notify or (), (*location, "liveness", "notify"))
    for key in ("on_failure", "on_reorg"):
        if getattr(workflow, key) == "rollback" and workflow.rollback_window == "never":
            report.error((*location, key), "rollback_window is never. Change one of the two.")
    if workflow.on_failure == "rollback":
        for index, step in enumerate(workflow.steps[:-1]):
            if step.is_send and step.compensate is None:
                message = "once this is sent, a failure dead-letters. Add compensate, or `compensate: none`."
                report.warn((*location, "steps", index), message)
    others = checker.project.workflows
    if workflow.renamed_from in others:
        report.error(
            (*location, "renamed_from"), f"{workflow.renamed_from} is still declared. Remove one of the two."
        )
    elif (
        workflow.renamed_from
        and sum(other.renamed_from == workflow.renamed_from for other in others.values()) > 1
    ):
        report.error(
            (*location, "renamed_from"), "only one workflow can take over this name. Remove the others."
        )
