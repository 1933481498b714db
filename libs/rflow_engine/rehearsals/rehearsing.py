"""What a rehearsal is asked to do. Admin checks it, and an executor plays it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    model_validator,
)

from rflow_engine.lineages import step_keys
from rflow_engine.triggers.firings import Firing
from rflow_project.checks.project import check_project
from rflow_project.models.base import Some, Text
from rflow_project.models.binding import bindings, route_of
from rflow_project.models.project import Project
from rflow_project.models.trigger import RehearsalStart
from rflow_project.models.workflows import Workflow
from rflow_project.shape import check_shape
from rflow_project.triggers import TRIGGERS
from rflow_values.errors import BadValue, declared
from rflow_values.problems import Problem, Report
from rflow_values.yaml_reader import Unreadable, read_yaml

MAX_RUNS = 2000
_OWN_SECTIONS = ("contracts", "vars", "workflows")


def _read_if_text(value: Any) -> Any:
    """The value, read as YAML if it is text."""
    if not isinstance(value, str):
        return value
    report = Report()
    try:
        value = read_yaml(value.encode("utf-8", "backslashreplace"), report).value
    except Unreadable as error:
        report.problems.append(error.problem)
    if report.problems:
        raise BadValue(report.problems[0].describe("the file", report.problems[0].line or 1))
    return {} if value is None else value


class MockEvent(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    address: str | None = None
    args: dict[str, Any] = Field(default_factory=dict)


class Mock(BaseModel):
    """What stands in for a step's outside: a reply, a log, a signal, a result, a receipt or a stored value."""

    model_config = ConfigDict(extra="forbid")

    status: Annotated[int, Field(ge=100, le=599)] = 200
    headers: dict[str, Text] = Field(default_factory=dict)
    body: Any = Field(default_factory=dict)
    args: dict[str, Any] = Field(default_factory=dict)
    timed_out: bool = False
    result: Any = None
    error: Text | None = None
    events: list[MockEvent] = Field(default_factory=list)
    value: Any = None


Height = Annotated[StrictInt, Field(ge=0, le=2**53)]


class Script(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    workflow: Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$")]
    trigger: Annotated[dict[str, Any] | None, BeforeValidator(_read_if_text)] = None
    """What the run sees as `trigger`. It may be given as YAML text, and so may `mocks`."""
    from_block: Height | None = None
    to_block: Height | None = None
    network: str | None = None
    """Whose blocks they are, if the trigger listens on several networks."""
    mocks: Annotated[dict[str, Some[Mock]], BeforeValidator(_read_if_text)] = Field(default_factory=dict)
    """By step id: one, or a list that is used in turn."""
    project: dict[str, Any] | None = None
    """contracts, vars, workflows and the names of secrets and channels, in place of the applied ones."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.from_block is None) != (self.to_block is None) or (self.trigger is None) == (
            self.from_block is None
        ):
            raise BadValue("give either trigger, or both from_block and to_block")
        if (self.from_block or 0) > (self.to_block or 0):
            raise BadValue("from_block is after to_block")
        return self


def excerpt(document: dict[str, Any], workflow: str) -> dict[str, Any]:
    """The part of a project file that a rehearsal takes. It holds no secret, even one written in the file."""
    own = dict(
        declared(document.get("workflows") or {}, workflow, "workflow"),
        renamed_from=None,
        liveness=None,
        callback=None,
    )
    for kind, model in TRIGGERS.items():
        if model.facts.in_rehearsal and isinstance(own["trigger"], dict) and own["trigger"].get(kind):
            own["trigger"] = {kind: dict(model.facts.in_rehearsal)}
    channels = (document.get("notifications") or {}).get("channels") or {}
    sections = {name: document.get(name) or {} for name in ("contracts", "vars")}
    return {
        **sections,
        "workflows": {workflow: own},
        "secrets": list(document.get("secrets") or {}),
        "channels": list(channels),
    }


def project_for(applied: Project, script: Script) -> Project:
    """The project that the script is played under.

    Networks, signers, sets and functions are the applied ones, so no token can point an executor elsewhere.
    """
    project = applied
    if (own := script.project) is not None:
        try:
            document = {
                **{name: own.get(name) for name in _OWN_SECTIONS},
                "name": applied.name,
                "networks": applied.networks,
                "signers": applied.signers,
                "address_sets": applied.address_sets,
                "functions": applied.functions,
                "config": {"public_url": "https://rflow.invalid", "signal_secret": "${PLACEHOLDER}"},
                "secrets": dict.fromkeys(own.get("secrets") or (), "${PLACEHOLDER}"),
                "notifications": {
                    "channels": {
                        name: {"webhook": {"url": "${PLACEHOLDER}"}} for name in own.get("channels") or ()
                    }
                },
            }
        except TypeError:
            raise BadValue("project.secrets and project.channels are lists of names") from None
        draft = check_shape(document, report := Report())
        if draft.project is None or report.problems:
            raise _refusal(report.problems, "project")
        project = draft.project
        check_project(project, draft, report)
        if problems := [
            found
            for found in report.problems
            if not found.is_warning and found.location[0] in ("workflows", "signers")
        ]:
            raise _refusal(problems)
    workflow = declared(project.workflows, script.workflow, "workflow")
    for key, mocks in script.mocks.items():
        step = declared(workflow.steps_by_id, key.partition("/")[0], "step to mock")
        fitting = None if step_keys.is_undo(key) else step.action.facts.mock_fields
        if fitting and (stray := {name for mock in mocks for name in mock.model_fields_set} - set(fitting)):
            raise BadValue(f"the mock of {key} takes {' or '.join(fitting)}, and not {min(stray)}")
    return project


def _refusal(problems: list[Problem], *within: str) -> BadValue:
    return BadValue(
        "; ".join(f"{'.'.join(map(str, (*within, *found.location)))}: {found.message}" for found in problems)
    )


def networks_of(workflow: Workflow) -> set[str]:
    """The networks that the workflow's trigger and steps name, for any value of the matrix."""
    parts: list[object] = [workflow.trigger, *(step.action for step in workflow.steps)]
    routes = [route_of(form) for part in parts for form, _ in bindings(part, workflow.combinations)]
    return {route.network for route in routes if route.network}


def network_of_range(workflow: Workflow, script: Script) -> str:
    """The network whose blocks or trigger the script means."""
    names = dict.fromkeys(form.network for form, _ in workflow.chain_triggers)
    if not names:
        raise BadValue(f"{script.workflow} has no event or block trigger. Use `test` with a made-up trigger.")
    asked = script.network or (script.trigger or {}).get("network")
    if asked is None and len(names) > 1:
        raise BadValue(f"say which network is meant: {', '.join(names)}")
    declared(names, name := str(asked or next(iter(names))), "network of the trigger")
    return name


def made_up_firing(project: Project, script: Script, heads: Mapping[str, int], moment: datetime) -> Firing:
    """The firing that the script's `trigger` describes.

    One that lacks its main key, such as `args`, is taken as that key's value.
    """
    workflow = project.workflows[script.workflow]
    trigger = workflow.trigger
    given = script.trigger or {}
    if (main := trigger.facts.main_key) and main not in given:
        given = {main: given}
    combinations = None
    head = 0
    if workflow.chain_triggers:
        network = network_of_range(workflow, script.model_copy(update={"trigger": given}))
        trigger, combinations = next(pair for pair in workflow.chain_triggers if pair[0].network == network)
        head = heads.get(network, 0)
    made_up = trigger.made_up(given, RehearsalStart(project, moment, head))
    if workflow.input:
        made_up["input"] = workflow.typed_input(made_up.get("input", {}))
    return Firing("rehearsal", made_up, happened_at=moment, combinations=combinations)
