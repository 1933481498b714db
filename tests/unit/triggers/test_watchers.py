"""What the project file accepts of a watcher."""

import json

import pytest

from tests.support.projects import manual, merge

FAIL = "{id: check, assert: {that: false, message: broken}}"


def watcher(name="watch", options="workflows: '*'", steps="{id: note, set: {}}"):
    return manual(steps, name, trigger=f"{{workflow_error: {{{options}}}}}")


@pytest.mark.parametrize(
    ("watched", "message"), [("watch", "cannot watch itself"), ("jbo", 'Did you mean "job"'), ("[]", "empty")]
)
def test_watching_oneself_an_unknown_name_or_nothing_is_an_error(files, watched, message):
    (error,) = files.errors(
        json.dumps(merge({"name": "x"}, manual(FAIL), watcher(options=f"workflows: {watched}")))
    )
    assert message in error


def test_watching_a_watcher_is_a_warning(files):
    (warning,) = files.load(
        json.dumps(merge({"name": "x"}, watcher(), watcher("meta", "workflows: watch")))
    ).warnings
    assert "watch is a watcher" in warning
