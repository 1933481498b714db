import pytest
from hypothesis import given
from hypothesis import strategies as st

from rflow_chain.abi.interface import Interface
from rflow_chain.abi.reverts import revert_reason
from rflow_values import exact_json
from rflow_values.errors import BadValue
from tests.support.chain import ALICE


@given(st.binary(max_size=70))
def test_any_bytes_in_a_string_survive_the_journal(raw):
    as_bytes, as_string = (Interface([f"f({kind} x)"]).function("f") for kind in ("bytes", "string"))
    data = as_bytes.encode_call(["0x" + raw.hex()])
    stored = exact_json.loads(exact_json.dumps(as_string.decode_call(data)))
    assert as_string.encode_call(stored)[4:] == data[4:]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("uint8", 256),
        ("int8", -129),
        ("uint256", True),
        ("uint256", ALICE),
        ("bytes32", "0x01"),
        ("bool", "false"),
        ("uint8[2]", [1]),
    ],
)
def test_a_value_that_does_not_fit_is_refused_and_never_bent(kind, value):
    with pytest.raises(BadValue, match="argument x"):
        Interface([f"f({kind} x)"]).function("f").encode_call([value])


def test_revert_data_is_decoded():
    errors = Interface(["error Panic(uint256)", "error Short(uint256 by)"]).errors
    assert revert_reason(errors[0].encode_call([0x11]), []) == "panic 0x11: arithmetic overflow or underflow"
    assert revert_reason(errors[1].encode_call([5]), errors) == "Short(by=5)"
    assert revert_reason(b"\x01\x02\x03\x04", errors) == "unknown error 0x01020304"


def test_a_value_type_is_its_base_and_a_name_with_two_meanings_is_refused():
    lines = ["type Price is uint128;", "struct L { address to; }", "struct L { uint a; }"]
    interface = Interface([*lines, "function set(Price[] p)", "function pay(L leg)"])
    assert interface.function("set").signature == "set(uint128[])"
    with pytest.raises(BadValue, match="L is declared twice"):
        interface.function("pay")


def test_a_signature_that_fits_neither_of_two_layouts_is_refused_when_checked():
    interface = Interface(
        ["event T(address indexed a, uint b)", "event T(address indexed a, uint indexed b)"]
    )
    with pytest.raises(BadValue, match="no layout"):
        interface.event("T(address a, uint indexed b)", must_fit=True)
