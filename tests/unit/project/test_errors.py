"""Each mistake is reported with its line and its fix."""

import pytest

from rflow_values.problems import InvalidProject

KEY = "0x" + "ab" * 32
OIDC = "name: t\nconfig: {oidc: {issuer: 'https://example.com', client_id: a, client_secret: '${SECRET}', roles: {ops: viewer}}}"
ARGS = '["${{ trigger.args.to }}", "${{ trigger.args.amount }}"]'


def test_a_misspelt_key_names_the_nearest(files):
    assert files.errors(files.good, ("signer: hot", "singer: hot")) == [
        'rflow.yaml:27: workflows.payout.steps[0].send_transaction: unknown key "singer". Did you mean "signer"?'
    ]


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("0x5FbDB", "0x5fbDB", 17, "wrong checksum"),
        ("10_000", "0.5 wei", 18, "fraction of a wei"),
        ("10_000", "${{ 1 }}", 18, "Put the value in quotes"),
        ("10_000", '"${{ 1 }}"', 18, "vars hold plain values"),
        ("10_000", '"${UNSET_VARIABLE}"', 18, "the variable UNSET_VARIABLE is not set"),
        ("10_000", '"${HOT_KEY}"', 18, "HOT_KEY holds a secret"),
        ("    confirmations: 5\n", "", 3, 'missing key "confirmations"'),
        ("confirmations: 5", "confirmations: soon", 6, "a number, safe or finalized"),
        (
            "confirmations: 5",
            "confirmations: 5\n    chain_id: 1",
            7,
            'duplicate key "chain_id", first on line 4',
        ),
        ("confirmations: 5", "confirmations: 5\n    poll_interval: 5", 7, "duration with a unit"),
        ("    confirmations", "\tconfirmations", 6, "spaces, not tabs"),
        ('"${RPC}"', "ftp://node", 5, "ws:// or wss://"),
        ("vars:", "secrets: {hook: $HOOK}\nvars:", 18, 'For the variable, write "${HOOK}"'),
        ('"${HOT_KEY}"', KEY, 8, "must not be written in the file"),
        (
            "name: treasury",
            "name: t\nconfig: {tokens: {a: {token: abc, roles: viewer}}}",
            2,
            "must not be written",
        ),
        ("name: treasury", OIDC.replace("https", "http"), 2, "expected an https:// URL"),
        ("name: treasury", OIDC.replace(".com", ".com/.well-known/x"), 2, "write the issuer itself"),
        ("name: treasury", OIDC.replace("'${SECRET}'", "abc"), 2, "must not be written"),
        ("name: treasury", OIDC.replace("viewer", "starter"), 2, "approver"),
        (
            "name: treasury",
            OIDC.replace("ops: viewer", "ops: viewer, 'group:ops': operator"),
            2,
            "the same group",
        ),
        ("name: treasury", OIDC.replace("ops:", "'*@example.com':"), 2, "no wildcards"),
        (
            "name: treasury",
            OIDC.replace("{oidc", "{console_url: 'https://a.example/#/', oidc"),
            2,
            "with no ? or #",
        ),
        ("function: transfer", "function: pause", 29, "pause(), pause(uint256)"),
        ("function: transfer", "function: tranfser", 29, 'Did you mean "transfer"'),
        (
            ARGS,
            '["${{ trigger.args.to }}"]',
            30,
            "expected 2 argument(s) (address to, uint256 amount), but got 1",
        ),
        (ARGS, '["${{ trigger.args.to }}", -1]', 30, "does not fit in uint256"),
        (ARGS, '["${{ trigger.args.to }}", 1.5]', 30, "expected a whole number"),
        ("trigger.args.amount", "trigger.args.amout", 30, 'Did you mean "amount"'),
        ("trigger.args.amount", "vars.larg", 30, 'Did you mean "large"'),
        ("trigger.args.amount", "steps.book.body", 30, 'unknown step "book"'),
        ("trigger.args.amount", "steps.pay.fee", 30, "has not run yet"),
        ("trigger.args.amount", "secrets.x", 30, "cannot use a secret"),
        ("trigger.args.amount", "1 +", 30, "cannot read the expression"),
        ("signer: hot", "signer: cold", 27, 'unknown signer "cold"'),
        ("name: Withdrawal", "name: Withdraw", 22, 'Did you mean "Withdrawal"'),
        ("uint256 amount)\n", "uint256 amount) anonymous\n", 22, "anonymous"),
        ("network: base}", "network: base, where: false}", 22, "could never fire"),
        ("network: base}", "network: base, where: trigger.args.amount > 0}", 22, "one whole expression"),
        ("network: base}", 'network: base, where: "${{ secrets.x }}"}', 22, "only in steps"),
        ("network: base}", "network: base, from_block: deployment}", 22, "no start_block"),
        ("      - id: pay\n", "      - id: pay\n        set: {}\n", 24, "only one action"),
        ("      - id: pay\n", "      - {id: pay, set: {}}\n      - id: pay\n", 25, "already taken"),
    ],
)
def test_one_mistake_gives_one_message(files, old, new, line, message):
    (error,) = files.errors(files.good, (old, new))
    assert error.startswith(f"rflow.yaml:{line}: ")
    assert message in error
    assert KEY[2:] not in error


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("to {{ trigger.args.to }}", 1),
        ("to ${trigger.args.to}", 1),
        ("to ${{ trigger.args.to }}", 0),
        ("hi {{ name }}", 0),
    ],
)
def test_text_that_is_nearly_an_expression_gets_a_warning(files, text, count):
    warnings = files.load(files.good + f'      - {{id: note, set: {{a: "{text}"}}}}\n').warnings
    assert ["write ${{ trigger.args.to }}" in warning for warning in warnings] == [True] * count


def test_all_mistakes_come_at_once(files):
    edits = [
        ("chain_id", "chainid"),
        ("10_000", "0.1 wei"),
        ('"${HOT_KEY}"', KEY),
        ("name: Withdrawal", "name: Nope"),
    ]
    edits += [("signer: hot", "singer: hot"), (ARGS, "[]")]
    errors = files.errors(files.good + "      - {id: late, timeout: soon, set: {}}\n", *edits)
    assert [int(error.split(":")[1]) for error in errors] == [4, 8, 18, 22, 27, 30, 31]


def _alias_bomb():
    levels = [f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 30)]
    return "\n".join(["x-0: &a0 boom", *levels])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "expected a map"),
        ("name: a\n---\nname: b", "more than one YAML document"),
        ("name: café".encode("cp1252"), "Save the file as UTF-8"),
        ("name: &a [*a]", "no anchor above it"),
        ("name: " + "[" * 100_000, "limit of 50 levels"),
        ("#" * 5_000_001, "limit of 5 MB"),
        (_alias_bomb(), "limit of 5 MB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_says_why(files, content, message):
    (error,) = files.errors(content)
    assert message in error


@pytest.mark.parametrize("value", ["null", "[]", "{}", "7", "text", "[[1]]", "{a: {b: c}}", "true"])
def test_a_value_of_any_shape_in_any_place_is_an_error_or_accepted(files, value):
    lines = files.good.splitlines()
    refused = 0
    for number, line in enumerate(lines):
        key, colon, _ = line.partition(":")
        depth = len(line) - len(line.lstrip(" -"))
        end = next(
            (n for n in range(number + 1, len(lines)) if not lines[n].startswith(" " * (depth + 1))),
            len(lines),
        )
        if colon:
            try:
                files.load("\n".join([*lines[:number], f"{key}: {value}", *lines[end:]]))
            except InvalidProject as error:
                assert str(error).startswith(str(files.path))
                refused += 1
    assert refused > 15
