"""A kind of action or trigger that lacks a part must fail at import, with a message that names the part."""

import sys
from importlib import import_module
from uuid import uuid4

import pytest

from rflow_executor.runner.handler import Handler
from rflow_project.actions import ACTIONS
from rflow_project.models.action import Action
from rflow_project.models.kinds import load_kinds, service_part
from tests.support.docs import PAGES, blocks

MODEL = blocks(PAGES["docs/architecture.md"], "python")[0]


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Makes a package that has one module, named sha256, or none."""
    monkeypatch.syspath_prepend(tmp_path)
    before = set(sys.modules)

    def make(source=None):
        folder = tmp_path / f"kinds_{uuid4().hex}"
        folder.mkdir()
        if source is not None:
            (folder / "sha256.py").write_text(source)
        return import_module(folder.name)

    yield make
    for name in set(sys.modules) - before:
        if name.startswith("kinds_"):
            del sys.modules[name]


def load(package):
    return load_kinds(package.__name__, package.__path__, Action)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def check(", "def chek(", "Sha256 must define check"),
        ("def effect(", "def efect(", "Sha256 must define effect"),
        ("facts = ", "_facts = ", "Sha256 must define facts"),
        ("is_stored=False,", "", "is_stored"),
        ("class Sha256(Action)", "class Sha256", "must define exactly one Action"),
    ],
)
def test_a_model_that_lacks_a_part_fails_at_import(package, old, new, message):
    assert list(load(package(MODEL))) == ["sha256"]
    assert old in MODEL
    with pytest.raises(TypeError, match=message):
        load(package(MODEL.replace(old, new)))


@pytest.mark.parametrize(
    ("source", "message"), [(None, "No module named .*sha256"), ("", "sha256 must define HANDLER")]
)
def test_an_action_without_a_handler_fails_at_import(package, source, message):
    model = load(package(MODEL))["sha256"]
    with pytest.raises(ImportError, match=message):
        service_part(package(source).__name__, model, "HANDLER", Handler)


def test_an_action_that_can_be_approved_must_say_what_it_would_send():
    with pytest.raises(TypeError, match="needs a preview"):
        Handler(ACTIONS["send_transaction"], print)


def test_each_service_finds_its_part_of_every_kind():
    assert import_module("rflow_executor.steps").HANDLERS.keys() == ACTIONS.keys()
    assert import_module("rflow_indexer.triggers").SCANS.keys() >= {"event", "block"}
    assert len(import_module("rflow_admin.triggers").ROUTERS) >= 2
