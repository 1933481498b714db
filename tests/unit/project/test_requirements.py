import pytest
from hypothesis import given
from hypothesis import strategies as st

from rflow_chain.abi.interface import Interface
from rflow_project.expressions import values
from rflow_project.expressions.requirements import required_values
from tests.support.chain import ALICE

SCOPE = {"vars": {"ids": [1, 2], "one": 7, "text": "123", "table": {"4": "x"}}}


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("trigger.args.id == vars.one + 1", {"id": [8]}),
        ("5 == trigger.args['id'] and trigger.args.amount > 3", {"id": [5]}),
        ("trigger.args.id in vars.ids or trigger.args.id == 9", {"id": [1, 2, 9]}),
        ("trigger.args.id in vars.table", {"id": ["4"]}),
        ("trigger.args.id == 1 or trigger.args.to == 2", {}),
        ("not trigger.args.id == 1", {}),
        ("trigger.args.id not in vars.ids", {}),
        ("trigger.args.id in vars.text", {}),
        ("trigger.args.id % 2 == 0", {}),
        ("trigger.args.id == trigger.args.amount", {}),
        ("trigger.args.id == now", {}),
        ("trigger.args.id == vars.missing", {}),
        ("(trigger.args.id == 1) if vars.one else true", {}),
    ],
)
def test_only_what_must_hold_for_every_match_is_required(condition, expected):
    assert required_values(f"${{{{ {condition} }}}}", SCOPE) == expected


def test_a_value_that_no_topic_can_hold_leaves_the_logs_unfiltered():
    (event,) = Interface(["event Sent(uint256 amount, address indexed to, uint8 indexed kind)"]).events
    narrowing = event.narrowing({"amount": [1], "to": [ALICE.lower()], "kind": [1, 2]})
    assert (narrowing.position, narrowing.values) == (1, {"0x" + ALICE[2:].lower().rjust(64, "0")})
    assert event.narrowing({"kind": [1, "one"]}) is None


ANYTHING = st.sampled_from(
    [0, 1, 5, "5", "5.0", "05", "1e0", "0xAb", "0xab", "0XAB", "ab", "AB", "", True, None, [5]]
)


@given(st.lists(ANYTHING, max_size=4), ANYTHING)
def test_a_long_list_has_what_a_short_one_has(members, item):
    assert values.compare("in", item, [*members, *["filler"] * 20]) == values.compare("in", item, members)
