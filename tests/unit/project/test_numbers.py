"""One rule says when text is a number."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rflow_chain.abi.interface import Interface
from rflow_engine.triggers.firings import key_part
from rflow_project.expressions.templates import holds, render
from rflow_values.errors import BadValue

ADDRESS = "0x" + "00" * 19 + "2a"
WORD = "0x" + "00" * 31 + "2a"
SCOPE = {"who": ADDRESS, "word": WORD, "zero_word": "0x" + "00" * 32, "nobody": "0x" + "00" * 20}


def value_of(source):
    return render(f"${{{{ {source} }}}}", SCOPE)


@pytest.mark.parametrize(
    "source",
    [
        "not '0x0' and not '0.000' and not '0x00' and '0x0' == 0",
        "'0x9' < '0x10' and '0x2710' > 1000 and '9' < '0xa'",
        "'0x1' == 1 and '0x01' == '0x1' and '0x10' == '16'",
        "'0.00000000' == '0' and '10.50' == '10.5' and '2.50' in ['2.5']",
        "'0x10' + 1 == 17 and '0x10' * '2' == 32 and min('0x10', 9) == 9",
        "['0x10', '9', 2.5] | sort == [2.5, '9', '0x10']",
        "['2.50', '2.5', 2.5, '0x3', 3] | unique | length == 2",
        "{'2.5': 'a', '16': 'b'}['2.50'] == 'a' and {'16': 'b'}['0x10'] == 'b'",
        "who != 42 and 42 not in [who] and nobody and '0x'",
        "'0x01' != '0x0001' and word != who and word != 0 and word",
        "word | int == 42 and '0xa9059cbb' + 'ff' == '0xa9059cbbff'",
        "'12e99999' != '12e99998'",
        'from_json(\'{"n": 1.10, "big": 123456789012345678901234567890}\').big + 1 == 123456789012345678901234567891',
        "('{\"id\": 7}' | from_json).id == 7 and from_json({'id': 7}).id == 7",
    ],
)
def test_it_holds(source):
    assert holds(f"${{{{ {source} }}}}", SCOPE)


@pytest.mark.parametrize(
    "source",
    [
        "who + 1",
        "who > 5",
        "word == 42",
        "42 in [word]",
        "not zero_word",
        "word > '0x10'",
        "'abc' > 5",
        "['a', 1] | sort",
        "'0x' | int",
    ],
)
def test_what_is_ambiguous_is_an_error_that_names_int(source):
    with pytest.raises(BadValue, match="`int`"):
        value_of(source)


def test_an_abi_argument_takes_a_hex_quantity_and_never_an_address():
    function = Interface(["function pay(uint256 amount)"]).function("pay")
    assert function.encode_call(["0x2a"]) == function.encode_call(["42.0"]) == function.encode_call([42])
    with pytest.raises(BadValue, match="`int`"):
        function.encode_call([ADDRESS])


def test_stored_keys_keep_their_form():
    assert [key_part(each) for each in ("2.50", "2.5", "0x0A", 10)] == ["2.50", "2.5", "0x0a", "10"]


SPELLINGS = st.sampled_from(
    [
        42,
        0,
        "42",
        "042",
        "42.0",
        "0x2a",
        "0X2A",
        "0x02a",
        "0x002a",
        ADDRESS,
        WORD,
        "a",
        "A",
        "0x",
        "",
        None,
        True,
    ]
)


def _outcome(source, scope):
    try:
        return render(source, scope)
    except BadValue:
        return "ambiguous"


@given(SPELLINGS, SPELLINGS)
def test_membership_in_a_long_list_is_equality_with_a_member(item, member):
    scope = {"item": item, "member": member, "long": [member, *(f"filler {n}" for n in range(20))]}
    assert (
        _outcome("${{ item in long }}", scope)
        == _outcome("${{ item == member }}", scope)
        == _outcome("${{ member == item }}", scope)
    )


@pytest.mark.parametrize(
    ("source", "right"),
    [
        ("['0', '0.00', 'false', '2'] | select | list", ["2"]),
        ("[{'n': '0x0'}, {'n': '1'}] | rejectattr('n') | list", [{"n": "0x0"}]),
        ("max('250')", 250),
        ("min(5)", 5),
        ("'a1' | replace(1, 2)", "a2"),
    ],
)
def test_filters_go_by_the_same_rule(source, right):
    assert render(f"${{{{ {source} }}}}", {}) == right


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (f"'0xa9059cbb' + '{10:064}'", "Join text with ~"),
        ("'123' | sum", "sum takes a list"),
        ("round(1.5, 0, 'up')", "common, floor or ceil"),
        ("[1, 2]['1':]", "convert it with `int`"),
        ("len(5)", "of the wrong kind"),
    ],
)
def test_a_misuse_is_named_in_our_own_words(source, cause):
    with pytest.raises(BadValue, match=cause):
        render(f"${{{{ {source} }}}}", {})
