"""`play`, which starts nothing: this tier would fail it otherwise."""

from datetime import UTC, datetime

import pytest

from rflow.testing import play
from rflow_values import exact_json
from rflow_values.errors import BadValue
from tests.support.chain import ALICE
from tests.support.projects import DECLARED_CHAIN, manual, merge

JOBS = """
from rflow_sdk import Functions
functions = Functions()

@functions.step(pure=True)
def double(n: int): return 2 * n

@functions.step
def book(n: int): raise SystemError("it must not run")
"""
PAY = "{id: pay, send_transaction: <PAY_INPUT>, compensate: {http_call: {url: 'https://a.example/undo', body: {}}}}"


@pytest.fixture
def played(tmp_path):
    def played(steps, trigger=None, mocks=None, more=(), options=(), **given):
        (tmp_path / "jobs.py").write_text(JOBS)
        base = {
            "name": "x",
            "functions": {"module": "jobs", "secret": "${UNSET}"},
            "secrets": {"key": "${UNSET}"},
        }
        project = merge(base, DECLARED_CHAIN, manual(steps, **dict(options)), dict(more))
        (tmp_path / "rflow.yaml").write_text(exact_json.dumps(project))
        return play(tmp_path / "rflow.yaml", "job", trigger, mocks, **given)

    return played


async def test_retries_and_delays_take_no_time_even_inside_an_event_loop(played):
    run = played(
        "[{id: nap, delay: 30d}, {id: ask, http_call: {url: 'https://a.example/?k=${{ secrets.key }}'}}]",
        mocks={"ask": [{"status": 503}, {"status": 503}, {"body": {"n": 7}}]},
        options={"output": "{n: '${{ steps.ask.body.n }}', days: '${{ now // 86400 }}'}"},
        now=datetime.fromtimestamp(0, UTC),
    )
    assert (run.output, [call.url for call in run.calls]) == (
        {"n": 7, "days": 30},
        ["https://a.example/?k=secret-key"] * 3,
    )


def test_a_failure_is_rolled_back_with_its_compensations(played):
    steps = f"[{PAY}, {{id: check, assert: {{that: false}}}}]"
    run = played(steps, {"amount": 5}, options={"on_failure": "rollback"})
    assert (run.status, run.error.step_id, run.sends[0].args) == (
        "rolled_back",
        "check",
        {"to": ALICE, "amount": 5},
    )
    assert [call.step_id for call in run.calls] == ["pay/undo"]
    assert (
        played(steps, mocks={"pay/undo": {"status": 400}}, options={"on_failure": "rollback"}).status
        == "rollback_failed"
    )


def test_a_pure_function_runs_and_any_other_is_mocked(played):
    steps = "[{id: a, python: {function: double, args: {n: 4}}}, {id: b, python: {function: book, args: {n: '${{ steps.a.result }}'}}}]"
    run = played(steps, mocks={"b": {"result": "ok"}})
    assert (run.steps, run.calls[0].body) == ({"a": {"result": 8}, "b": {"result": "ok"}}, {"n": 8})
    assert played(steps).steps["b"] == {"result": None}


def test_a_send_is_held_to_its_policy_and_may_be_mocked(played):
    assert played(PAY, mocks={"pay": {"error": "no funds"}}).error.kind == "reverted"
    assert (
        played(PAY, more={"signers": {"hot": {"policy": {"allow_to": "Emitter"}}}}).error.kind
        == "policy_denied"
    )
    events = played(PAY, mocks={"pay": {"events": [{"name": "Paid", "args": {"id": 3}}]}}).steps["pay"][
        "events"
    ]
    assert events[0]["args"] == {"id": 3}


def test_what_has_no_mock_times_out_or_says_so(played):
    assert (
        played("{id: hear, wait_for: {signal: go, timeout: 1h}}").error.message
        == "the signal go did not come in time"
    )
    assert "it would go on waiting" in played("{id: hear, wait_for: {signal: go}}").error.message
    assert (
        "Give this step a mock"
        in played(f"{{id: see, read: {{network: main, balance: '{ALICE}'}}}}").error.message
    )


@pytest.mark.parametrize(
    ("trigger", "mocks", "cause"),
    [
        ({"amount": -1}, None, "input.amount"),
        ({"amount": 1}, {"pya": {}}, 'Did you mean "pay"'),
        ({"amount": 1}, {"pay": {"eror": 1}}, "eror"),
    ],
)
def test_a_mistake_in_the_test_raises(played, trigger, mocks, cause):
    with pytest.raises(BadValue, match=cause):
        played(PAY, trigger, mocks, options={"input": "{amount: uint256}"})


def test_it_fails_where_a_live_run_would(played):
    assert (
        played("{id: a, set: {}}", options={"concurrency": {"key": "${{ trigger.input.who }}"}}).status
        == "dead_letter"
    )
    steps = """[{id: keep, python: {function: double, args: {n: 1}}},
        {id: ask, http_call: {url: 'https://a.example', body: ['${{ steps.keep.result }}']}}]"""
    url = "https://rflow.example/rfsig" + "0" * 64
    assert "held a secret" in played(steps, mocks={"keep": {"result": url}}).error.message


def test_each_step_gets_its_own_mock_and_one_that_cannot_fit_is_refused(played):
    steps = "[{id: a, state: {key: k}}, {id: b, state: {key: k, set: 3, if_equals: '${{ steps.a.value }}'}}]"
    assert played(steps, mocks={"a": {"value": 1}, "b": {"value": 2}}).error.kind == "conflict"
    with pytest.raises(BadValue, match="takes result or error, and not body"):
        played("{id: a, python: {function: book}}", mocks={"a": {"body": 3}})


def test_two_projects_each_get_their_own_modules(tmp_path):
    for number in (1, 2):
        (folder := tmp_path / str(number)).mkdir()
        (folder / "rates.py").write_text(f"RATE = {number}")
        (folder / "jobs.py").write_text(JOBS.replace("2 * n", "n * RATE") + "from rates import RATE")
        job = manual("{id: a, python: {function: double, args: {n: 1}}}", output="'${{ steps.a.result }}'")
        project = merge({"name": "x", "functions": {"module": "jobs", "secret": "${UNSET}"}}, job)
        (folder / "rflow.yaml").write_text(exact_json.dumps(project))
        assert play(folder / "rflow.yaml", "job").output == number
