"""The comparisons themselves: what they call a break, and what they let pass."""

from typing import Literal

import pytest
from pydantic import create_model

from tests.compat.journal.replies import differences
from tests.compat.surface import facts, schemas

STEP = {"id": (str, ...), "mode": (Literal["fail", "proceed"], "fail")}
EXTRA = create_model("Extra", url=(str, ...))


def surface(model_name="Step", **fields):
    step = create_model(model_name, **{name: field for name, field in (STEP | fields).items() if field})
    return schemas.project_keys(create_model("Project", steps=(list[step], [])).model_json_schema())


def breaks(**changes):
    return facts.breaks(facts.from_text(facts.to_text(surface())), surface(**changes))


@pytest.mark.parametrize(
    "changes",
    [
        {"model_name": "Renamed"},
        {"note": (str, "")},
        {"extra": (EXTRA | None, None)},
        {"id": (str | int, "")},
        {"mode": (Literal["fail", "proceed", "ask"], "fail")},
        {"mode": (str, "fail")},
    ],
)
def test_an_addition_or_a_renamed_model_is_no_break(changes):
    assert breaks(**changes) == []


@pytest.mark.parametrize(
    ("changes", "sentence"),
    [
        ({"mode": None}, "project.steps.mode is gone"),
        ({"mode": (Literal["fail"], "fail")}, "project.steps.mode has lost =proceed"),
        ({"id": (int, ...)}, "project.steps.id has lost string"),
        ({"mode": (Literal["fail", "proceed"], ...)}, "project.steps.mode has become required"),
        ({"note": (str, ...)}, "project.steps.note has become required"),
    ],
)
def test_a_loss_or_a_new_demand_is_named(changes, sentence):
    assert breaks(**changes) == [sentence]


def test_a_reply_may_gain_fields_but_not_lose_or_change_them():
    released = {"steps": [{"fee": 1, "void": False}]}
    assert list(differences(released, {"steps": [{"fee": 1, "void": False, "new": 2}]})) == []
    assert list(differences(released, {"steps": [{"fee": "1"}]})) == [
        ".steps[0].fee was 1, and is '1'",
        ".steps[0].void is gone",
    ]
