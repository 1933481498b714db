import csv
from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")


def test_each_row_of_the_spreadsheet_is_paid_after_one_approval():
    with PROJECT.with_name("payees.csv").open() as file:
        run = play(PROJECT, "payroll", {"payees": list(csv.DictReader(file))})
    assert [(send.args["amount"], send.needs_approval) for send in run.sends] == [
        (2_500_500_000, True),
        (3_100_000_000, True),
    ]
