import json

import pytest
import typer

from rflow_values.errors import BadValue
from rflowctl.input_files import trigger_input
from rflowctl.spreadsheets import read_rows

ROWS = [{"to": "0xaa", "amount": "12.50"}, {"to": "0xbb", "amount": "1000"}]


@pytest.mark.parametrize(
    "text",
    [
        "to,amount\n0xaa,12.50\n0xbb,1000",
        "to;amount\r\n0xaa;12,50\r\n0xbb;1000\r\n;\r\n",
        "to\tamount\n0xaa\t12.50\n\n0xbb\t1000\n",
        "sep=;\nto;amount\n0xaa;12.50\n0xbb;1000",
        "Payroll for March\n\nto, amount\n 0xaa , 12.50\n,\n0xbb,1000\n",
        "Payroll,,\nto,amount,\n0xaa,12.50,\n0xbb,1000,\n",
        "Payroll, March;\nto;amount\n0xaa;12,50\n0xbb;1000",
        "Payroll for Acme, Inc\nto;amount\n0xaa;12,50\n0xbb;1000\n",
        "Payroll,March\n\nto,amount\n0xaa,12.50\n0xbb,1000",
        '"to","amount"\r"0xaa","12.50"\r"0xbb","1000"\r',
    ],
)
def test_a_sheet_as_people_save_it_gives_the_same_rows(text):
    assert read_rows(text) == ROWS


def test_one_column_and_a_table_of_text_are_read():
    assert read_rows("to\n0xaa\n0xbb") == [{"to": "0xaa"}, {"to": "0xbb"}]
    assert read_rows('name,note\nann,"a, b"\nben') == [
        {"name": "ann", "note": "a, b"},
        {"name": "ben", "note": ""},
    ]


def test_units_commas_in_names_and_memos_are_read_as_they_are_meant():
    assert read_rows("name,amount\nann,1 ether\n\nben,2 ether\ncy,3")[0] == {
        "name": "ann",
        "amount": "1 ether",
    }
    assert read_rows("to;amount, EUR\n0xaa;2,5") == [{"to": "0xaa", "amount, EUR": "2.5"}]
    assert read_rows("amount;memo\n1,5 ether;12,13\n2;rent")[0] == {"amount": "1.5 ether", "memo": "12,13"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('to,amount\n0xaa,5\n0xbb,"1,000"', 'row 3, amount: "1,000" is ambiguous'),
        ("to;amount\n\n0xaa;1,000", "row 3, amount"),
        ("to;amount\n0xaa;1.000", "row 2, amount"),
        ("to;amount\n0xaa;1.000,50", "row 2, amount"),
        ("to,amount\n0xaa,1,000", "row 2 has a cell that the header does not name"),
        ("amount\n5\n1,000", "row 3"),
        ("to;amount\n0xaa;1\u00a0250,50", "row 2, amount"),
        ("name,to,amount\nann,0xaa,5\nTotal,,5", "row 3 is a total"),
        ("to,amount,memo\n0xaa,1,500,\n0xbb,5,x", "row 2 has a cell"),
        ("to;amount\n0xaa;1.000 ether", "row 2, amount"),
        ("name,amount\nann,TBD\n\nben,n/a\ncy,3", "row 1 or row 4 could be the header"),
        ("to,amount\n0xaa,1.5E+18", "rounded by the spreadsheet"),
        ("0xaa,5\n0xbb,6", "no header"),
        ("", "no header"),
        ("to,to\n0xaa,0xbb", "two columns"),
        ("Payroll,March\nto,amount\n0xaa,5", "row 1 or row 2 could be the header"),
        ("to,amount\n0xaa,5\nto,amount\n0xbb,6", "row 3 repeats the header"),
        ('to,amount,memo\n0xaa,5,"open\n0xbb,6,x', "row 2"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused_with_its_row(text, cause):
    with pytest.raises(BadValue, match=cause):
        read_rows(text)


def test_a_file_and_a_sheet_make_one_input_with_every_digit(tmp_path):
    (tmp_path / "in.yaml").write_text("to: 0x0a\nrate: 0.1000000000000000001\n", encoding="utf-8-sig")
    (tmp_path / "in.json").write_text('{"to": "0x0a", "rate": 0.1000000000000000001}', encoding="utf-8-sig")
    (tmp_path / "a=b.csv").write_text("to,amount\n0xaa,12.50\n0xbb,1000", encoding="utf-8-sig")
    for name in ("in.yaml", "in.json"):
        made = trigger_input(f"@{tmp_path / name}", [f"rows={tmp_path / 'a=b.csv'}"])
        assert json.loads(made, parse_float=str) == {
            "to": "0x0a",
            "rate": "0.1000000000000000001",
            "rows": ROWS,
        }


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_refused_by_name(tmp_path, capsys, encoding):
    (tmp_path / "a.csv").write_text("name\nZoë", encoding=encoding)
    with pytest.raises(typer.Exit):
        trigger_input(None, [f"rows={tmp_path / 'a.csv'}"])
    assert "Save it as UTF-8" in capsys.readouterr().err
