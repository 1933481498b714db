"""The file of `addresses import`."""

import pytest

from rflow_values.errors import BadValue
from rflowctl.address_lists import read_pairs
from tests.support.chain import ALICE, BOB


def read(tmp_path, text):
    (tmp_path / "list.csv").write_text(text, newline="")
    return [(pair["address"], pair["key"]) for pair in read_pairs(tmp_path / "list.csv")]


def test_a_sheet_and_a_bare_list_are_read_as_people_save_them(tmp_path):
    sheet = f"\ufeffKey;Address;Note\r\n007;{ALICE};x\r\n\r\n; {BOB} ;\r\n007;{ALICE.lower()};again\r\n"
    assert read(tmp_path, sheet) == [(ALICE, "007"), (BOB, None)]
    assert read(tmp_path, f"{ALICE}\r\n\r\n{BOB}") == read(tmp_path, f"address\n{ALICE}\n{BOB}\n")


@pytest.mark.parametrize("key", ["1,5", "1.000", "555 123 456"])
def test_a_key_that_looks_like_an_amount_stays_as_it_is_written(tmp_path, key):
    assert read(tmp_path, f"address;key\n{ALICE};{key}\n") == [(ALICE, key)]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (f"address,customer\n{ALICE},7\n", "Name them address and key"),
        (f"address,key\n{ALICE},7\n{ALICE},8\n", "twice, with different keys"),
        (f"address,key\n{ALICE},1.23457E+11\n", "rounded by the spreadsheet"),
        (f"address,key\n{ALICE[:-1]},7\n", "expected an address"),
        (f"address,key\nAlice,a\n{BOB},b\n", "expected an address"),
        ("\n", "no addresses"),
    ],
)
def test_what_could_give_an_address_the_wrong_key_is_refused(tmp_path, text, why):
    with pytest.raises(BadValue, match=why):
        read(tmp_path, text)
