"""A workflow's `input`, and the checks of results, signals, counters and functions."""

import pytest

from rflow_project.models.inputs import to_input_type
from rflow_values import exact_json
from rflow_values.errors import BadValue
from tests.support.chain import ALICE
from tests.support.projects import manual, parse

TYPES = to_input_type(
    parse(
        "{who: address, rows: [{n: uint8, memo: 'string?'}], 'rush?': bool, tags: 'bytes2[]', 'deep?': {x: int8}}"
    )
)
GOOD = {
    "who": ALICE.lower(),
    "rows": [{"n": "0x10"}, {"n": "2e1", "memo": ""}],
    "rush": "TRUE",
    "tags": ["0xABcd"],
}


def test_an_input_is_given_as_an_events_arguments_are():
    assert TYPES.convert(GOOD) == {
        "who": ALICE,
        "rows": [{"n": 16, "memo": None}, {"n": 20, "memo": ""}],
        "rush": True,
        "tags": ["0xabcd"],
        "deep": None,
    }


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"who": None}, "input.who: this is required"),
        ({"who": "0x12"}, "input.who: expected an address"),
        ({"rows": [{"n": 1}, {"n": 256}]}, r"input.rows\[1\].n: 256 does not fit"),
        ({"rows": [{"n": "1.5"}]}, r"input.rows\[0\].n: expected a whole number"),
        ({"rows": [{"n": True}]}, r"input.rows\[0\].n: expected a number"),
        ({"rows": [{"n": 1, "memo": 7}]}, r"input.rows\[0\].memo: expected text"),
        ({"rows": {"n": 1}}, "input.rows: expected a list"),
        ({"tags": "0xabcd"}, "input.tags: expected a list"),
        ({"rush": 1}, "input.rush: expected true or false"),
        ({"whom": 1}, 'no field "whom". Did you mean "who"'),
    ],
)
def test_a_wrong_input_is_refused_by_its_field(edit, cause):
    with pytest.raises(BadValue, match=cause):
        TYPES.convert(GOOD | edit)


NOTE = "{id: note, set: {a: 1}}"


@pytest.mark.parametrize(
    ("project", "cause"),
    [
        (manual(NOTE, input="{a: uint7}"), 'a is "uint7". Write an ABI type'),
        (
            manual("{id: x, set: {a: '${{ trigger.input.b }}'}}", input="{a: uint8}"),
            'trigger.input has no "b"',
        ),
        (manual(NOTE, input="{a: uint8}", trigger="{every: 1m}"), "a scheduled run has none"),
        (manual(NOTE, input="{a: uint8}", trigger="{webhook: {secret: '${S}'}}"), "only a manual or cron"),
        (manual(NOTE, output="{a: '${{ steps.nope.a }}'}"), 'unknown step "nope"'),
        (manual(NOTE, output="{a: '${{ secrets.key }}'}"), "cannot use a secret"),
        (manual("{id: x, python: net}"), "does not say where its functions are"),
        (manual("{id: x, wait_for: {signal: go, from: url}}"), "needs config.public_url"),
        (manual("{id: x, wait_for: {signal: go, shared: true}}"), "only an event can have `shared`"),
        (manual("[{id: x, wait_for: {signal: go}}, {id: y, wait_for: {signal: go}}]"), "another step waits"),
        (
            manual("""{id: x, http_call: {url: "http://a.example", body: "${{ signal_url('go') }}"}}"""),
            "signal_url needs a step",
        ),
        (manual("{id: x, state: {key: a, if_equals: 1}}"), "if_equals guards a write"),
        (manual("{id: x, counter: {add: -1}}"), "expected at least 0"),
        (
            {"config": {"tokens": {"t": {"token": "${T}", "roles": "starter", "workflows": "nope"}}}},
            'unknown workflow "nope"',
        ),
    ],
)
def test_a_mistake_in_the_file_is_named(files, project, cause):
    assert cause in " ".join(files.errors(exact_json.dumps({"name": "x", **project})))


def test_two_limits_on_one_counter_are_warned_of(files):
    steps = "[{id: day, counter: {key: a, per: 1d}}, {id: month, counter: {key: a, per: 30d}}]"
    (warning,) = files.load(exact_json.dumps({"name": "x", **manual(steps)})).warnings
    assert "name another namespace" in warning
