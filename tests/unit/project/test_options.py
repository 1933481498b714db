"""Mistakes in the less common keys, and the helpers that make ABI bytes."""

import pytest
from eth_abi import encode

from rflow_project.expressions.templates import render
from rflow_values.errors import BadValue

ALICE = "0x" + "ab" * 20
MISTYPED = "0x5FbDB2315678afecb367f032d93F642f64180aa4"
STEP, ADDRESS, KEY = (
    "      - id: pay\n",
    "{address: 0x5FbDB2315678afecb367f032d93F642f64180aa3}",
    '{private_key: "${HOT_KEY}"',
)


def with_option(line):
    return STEP, f"{STEP}        {line}\n"


def expecting(value):
    return "signer: hot", f"signer: hot\n          expect: {value}"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (with_option("poll: {until: true}"), "only a python, a read or an http_call can be polled"),
        (with_option("for_each: {items: [1], key: same}"), "a key must differ"),
        (with_option("for_each: {items: '${{ item }}'}"), 'undefined name "item"'),
        (with_option("for_each: {itmes: [1]}"), 'Did you mean "items"'),
        (
            with_option("cooldown: {period: 1h, key: '${{ trigger.args.from }}'}"),
            'trigger.args has no "from"',
        ),
        (("signer: hot", "signer: '${{ trigger.args.to }}'"), "signer may depend on matrix alone"),
        (('rpc: "${RPC}"', 'rpc: {url: "${RPC}", rate_limt: 5}'), 'Did you mean "rate_limit"'),
        (("confirmations: 5", "confirmations: safe\n    has_safe: false"), "no safe block"),
        (expecting("{event: Withdrawl}"), 'Did you mean "Withdrawal"'),
        (expecting("{where: '${{ args.to }}'}"), "where goes beside an event"),
        (expecting("{returns: 0}"), "expected any, or a test of the result"),
        (expecting("{event: Withdrawal, where: '${{ secrets.key }}'}"), "cannot use a secret"),
        (("signer: hot", "signer: '${{ matrix.who }}'"), 'matrix has no "who"'),
        ((ADDRESS, f"{{address: [{ALICE}, 0x{'1' * 40}]}}"), "has many addresses on base. Add `to`"),
        (
            (ADDRESS, "{factory: {contract: Vault, event: Withdrawal, arg: to}}"),
            "is made by a factory itself",
        ),
        ((KEY, KEY + ", policy: {allow_to: Valut}"), 'Did you mean "Vault"'),
        ((KEY, KEY + ", policy: {allow_functions: pause}"), "as in Vault.pause"),
        ((KEY, "{keystore: {path: key.json, password: hunter2}"), "must not be written in the file"),
        (("large: 10_000", f"who: [{MISTYPED}]"), "vars.who[0]: the address"),
        (("    steps:", f"    matrix: {{who: [{MISTYPED}]}}\n    steps:"), "wrong checksum"),
        (with_option(f"if: '${{{{ trigger.args.to == {MISTYPED} }}}}'"), "wrong checksum"),
        (with_option(f"for_each: {{items: [{{to: {MISTYPED}}}]}}"), "wrong checksum"),
        (with_option("timeout: '${{ vars.large }}'"), "takes a plain value, and no expression"),
        (("      event: {", "      catch_up: all\n      event: {"), "catch_up goes beside every"),
        (("    steps:", "    liveness: {max_silence: 1h, notify: ops}\n    steps:"), 'unknown channel "ops"'),
    ],
)
def test_a_mistake_is_named(files, edit, message):
    assert message in "\n".join(files.errors(files.good, edit))


def test_an_unset_variable_in_an_address_is_one_error_though_a_budget_names_its_contract(files):
    budget = ", policy: {budgets: {token: Vault, network: base, amount: 1, per: 1h}}"
    (error,) = files.errors(files.good, (ADDRESS, "{address: '${VAULT}'}"), (KEY, KEY + budget), variables={})
    assert "the variable VAULT is not set" in error


def test_short_forms_mean_what_they_say(files):
    options = with_option(
        "for_each: {items: [1], parallel: true}\n        retry: {backoff: 0}\n"
        "        compensate: [{set: {}}, {set: {}}]"
    )
    timer = "  timer: {trigger: {every: 30s, catch_up: all}, steps: {id: note, set: {}}}\n"
    project = files.load(f"{files.good}{timer}config:\n  monitoring:\n", options).project
    (step,) = project.workflows["payout"].steps
    assert (step.for_each.parallel, step.retry.backoff.seconds) == (1000, 0)
    assert [task.id for task in step.compensate] == ["undo", "undo2"]
    assert project.workflows["timer"].timetable.catch_up == "all"
    assert project.config.monitoring is not None


def test_now_needs_no_brackets():
    assert render("${{ [now, now(), now + 5] }}", {"now": lambda: 10}) == [10, 10, 15]


def test_each_value_of_a_matrix_is_checked(files):
    edits = (
        ("signer: hot", "signer: '${{ matrix.who }}'"),
        ("    steps:", "    matrix: {who: [hot, cold]}\n    steps:"),
    )
    (error,) = files.errors(files.good, *edits)
    assert 'unknown signer "cold"' in error


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (
            f"encode_call('transfer(address,uint256)', {ALICE}, 5)",
            bytes.fromhex("a9059cbb") + encode(["address", "uint256"], [ALICE, 5]),
        ),
        (
            f"encode_call('transfer(address to, uint256 amount)', [{ALICE}, '5'])",
            bytes.fromhex("a9059cbb") + encode(["address", "uint256"], [ALICE, 5]),
        ),
        ("abi_encode(['string', 'uint8[]'], ['hi', [1, 2]])", encode(["string", "uint8[]"], ["hi", [1, 2]])),
        ("abi_encode('uint8[]', [1, 2])", encode(["uint8[]"], [[1, 2]])),
        ("abi_encode(['uint8[]'], [[1, 2]])", encode(["uint8[]"], [[1, 2]])),
        (f"to_bytes32({ALICE})", encode(["address"], [ALICE])),
        ("to_bytes32(2 ** 255)", encode(["uint256"], [2**255])),
        ("to_bytes32('ETH')", b"ETH".ljust(32, b"\0")),
    ],
)
def test_an_encoding_helper_agrees_with_eth_abi(expression, expected):
    assert render(f"${{{{ {expression} }}}}", {}) == f"0x{expected.hex()}"


@pytest.mark.parametrize(
    "expression",
    [
        "to_bytes32(-1)",
        f"to_bytes32('{'x' * 33}')",
        "encode_call('transfer(address)', 5)",
        "encode_call('event E()')",
    ],
)
def test_an_encoding_helper_refuses_what_does_not_fit(expression):
    with pytest.raises(BadValue):
        render(f"${{{{ {expression} }}}}", {})


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("uint256 amount) anonymous", "is anonymous"),
        (
            "uint256 amount)\n      - event Withdrawal(bool all)",
            "Write one of: Withdrawal(address,uint256), Withdrawal(bool)",
        ),
    ],
)
def test_an_event_that_cannot_be_told_apart_is_refused(files, written, message):
    assert message in files.errors(files.good, ("uint256 amount)", written))[0]
