from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rflow_project.expressions.templates import holds, render, render_url
from rflow_values import exact_json
from rflow_values.errors import BadValue
from rflow_values.withheld import Withheld

ADDRESS = "0x5FbDB2315678afecb367f032d93F642f64180aa3"
SCOPE = {
    "big": 2**200 + 7,
    "args": {"from": ADDRESS, "values": [1, 2], "amount": "250", "items": "mine"},
    "rate": Decimal("0.1"),
    "table": {"10": "ten", "20": "twenty"},
    "limits": {ADDRESS: 5},
    "flag": "false",
    "nothing": None,
    "trigger": {"headers": {"x-id": "7"}},
}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("big * 3 // 4", (2**200 + 7) * 3 // 4),
        ("big / 3 * 3", 2**200 + 7),
        ("(big * 0.75) | int", (2**200 + 7) * 3 // 4),
        ("0.1 + 0.2", Decimal("0.3")),
        ("0.1 + 0.2 == 0.3", True),
        ("rate * 10", 1),
        ("1e18", 10**18),
        ("1.000000000000000001 ether", 10**18 + 1),
        ("2 ** -1", Decimal("0.5")),
        ("-big", -(2**200 + 7)),
        ("args.amount * 2", 500),
        ("args.amount > '1000'", False),
        ("args.amount == 250", True),
        ("1 < args.amount <= 250", True),
        ("args.from", ADDRESS),
        ("args[0]", ADDRESS),
        ("args.values", [1, 2]),
        ("args.items", "mine"),
        (f"args.from == {ADDRESS.lower()}", True),
        (f"args.from in ['{ADDRESS.upper()}']", True),
        (f"limits['{ADDRESS.lower()}']", 5),
        ("table[10]", "ten"),
        ("table.get(1, 'none')", "none"),
        ("parse_units('1.1', 6)", 1_100_000),
        ("format_units(big, 18)", f"{(2**200 + 7) // 10**18}.{(2**200 + 7) % 10**18:018}"),
        ("format_units(1, 18)", "0.000000000000000001"),
        ("min(big, '9', 10)", 9),
        ("['0.1', '0.2'] | sum", Decimal("0.3")),
        ("['10', '9'] | sort", ["9", "10"]),
        ("2.5 | round", 3),
        ("'half: ' ~ 1 / 2", "half: 0.5"),
        ("keccak('')", "0xc5d2460186f7233c927e7db2dcc703c0e500b653ca82273b7bfad8045d85a470"),
        ("args.missing | default(3)", 3),
        ("args.missing is defined", False),
        ("nothing == null", True),
        ("not flag", True),
        ("flag or 'other'", "other"),
        ("{'a': {'b': '}}'}}", {"a": {"b": "}}"}}),
        ("args.values | select('gt', 1)", [2]),
        ("args.from.lower().startswith('0x5fb')", True),
        ("trigger.headers['X-Id']", "7"),
    ],
)
def test_an_expression_gives_the_exact_value(expression, expected):
    result = render(f"${{{{ {expression} }}}}", SCOPE)
    assert (result, type(result)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("missing", "'missing' is undefined"),
        ("[args.missing]", '"missing" is undefined'),
        ("args.missing == 1", '"missing" is undefined'),
        ("'a' ~ args.missing", '"missing" is undefined'),
        ("table[1]", "1 is undefined"),
        ("args.__class__", "undefined"),
        ("min.__globals__", "undefined"),
        ("'{}'.format(1)", "no method"),
        ("big | float", "no filter"),
        ("range(10)", "undefined"),
        ("9 ** 9 ** 9", "4,096 bits"),
        ("9 ** (9 ** 9)", "4,096 bits"),
        ("1e999999999", "4,096 bits"),
        ("'x' * 10 ** 12", "expected a number"),
        (
            "('x' | replace('x', 'y' ~ big) | replace('', big ~ big ~ big) | replace('', big ~ big ~ big))",
            "1 MB",
        ),
        ("1 / 0", "division by zero"),
        ("parse_units('0.0000001', 6)", "more than 6 decimal places"),
        ("'abc' | int", "expected a number"),
        ("big > 1 && big < 2", "Use and, or and not"),
    ],
)
def test_a_bad_expression_says_why(expression, message):
    with pytest.raises(BadValue, match=message):
        render(f"${{{{ {expression} }}}}", SCOPE)


def test_text_around_an_expression_makes_it_text():
    assert render("pay ${{ 1 / 8 }} ${{ true }} ${{ [big] }}", SCOPE) == f'pay 0.125 true ["{2**200 + 7}"]'
    assert render("${{ big }}\n", SCOPE) == 2**200 + 7


def test_data_is_never_evaluated_again():
    assert render("note: ${{ memo }}", {"memo": "${{ secrets.key }}"}) == "note: ${{ secrets.key }}"


@pytest.mark.parametrize(
    ("value", "expected"), [("false", False), ("0", False), ("", False), ("yes", True), (1, True)]
)
def test_a_flag_that_arrived_as_text_does_not_pass_a_guard(value, expected):
    assert holds("${{ value }}", {"value": value}) is expected


def test_a_value_stays_inside_its_part_of_a_url():
    scope = {"base": "https://host/api", "id": "a/b?c#d é"}
    encoded = "a%2Fb%3Fc%23d%20%C3%A9"
    assert (
        render_url("${{ base }}/x/${{ id }}?q=${{ id }}", scope)
        == f"https://host/api/x/{encoded}?q={encoded}"
    )


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("https://h/x/${{ v }}", ".."),
        ("https://h/x/${{ v }}", ""),
        ("https://h/x/${{ v }}", None),
        ("https://h${{ v }}", "@other"),
    ],
)
def test_a_value_that_would_address_something_else_is_refused(template, value):
    with pytest.raises(BadValue, match="cannot stand there"):
        render_url(template, {"v": value})


@given(st.integers(0, 2**256 - 1), st.integers(0, 36))
def test_amounts_survive_formatting_and_the_journal(amount, decimals):
    scope = exact_json.loads(exact_json.dumps({"amount": amount, "decimals": decimals}))
    assert render("${{ parse_units(format_units(amount, decimals), decimals) }}", scope) == amount
    stored = exact_json.dumps(render("${{ amount / 10 ** decimals }}", scope))
    assert render("${{ part * 10 ** decimals }}", {**scope, "part": exact_json.loads(stored)}) == amount


def test_json_that_leaves_spells_out_what_a_double_would_round():
    assert exact_json.dumps_outbound([2**53 - 1, 2**53, -(2**53)]) == f'[{2**53 - 1},"{2**53}","-{2**53}"]'


def result_or_error(expression):
    try:
        return render(f"${{{{ {expression} }}}}", {**SCOPE, "rows": [[1, "a"]], "kept": Withheld("x")})
    except BadValue as error:
        return str(error).partition("}}: ")[2]


@given(
    st.sampled_from([*SCOPE, "rows", "kept", "missing", "null"]),
    st.lists(
        st.sampled_from([".values", ".items", ".headers", "['X-Id']", "[0]", "[1]", "[10]", ".0", "[true]"]),
        max_size=3,
    ),
)
def test_a_bare_lookup_gives_what_it_does_inside_a_larger_expression(name, lookups):
    bare = name + "".join(lookups)
    assert result_or_error(bare) == result_or_error(f"{bare} if true else 0")


@given(
    st.recursive(
        st.none()
        | st.booleans()
        | st.integers(-(2**256), 2**256)
        | st.decimals(allow_nan=False, allow_infinity=False)
        | st.text(st.characters(exclude_categories=())),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=8,
    )
)
def test_the_journal_reads_json_as_every_other_reader_does(value):
    text = f" {exact_json.dumps(value)}\n"
    assert repr(exact_json.loads_stored(text)) == repr(exact_json.loads(text))
