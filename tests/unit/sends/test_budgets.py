from rflow_engine.sends.policy import Directory, amount_counted, budget_denial, budget_tokens
from rflow_project.models.policy import Budget
from rflow_project.models.project import Project
from tests.support.records import send

TOKEN = "0x" + "11" * 20
DIRECTORY = Directory(Project(name="test"), {"USDC": {TOKEN}})


def budget(token):
    return Budget(token=token, amount=100, per="24h")


def test_a_budget_counts_only_its_own_token():
    transfer = send(to=TOKEN, amount=30, value=2)
    counted = [
        amount_counted(transfer, budget_tokens(budget(token), DIRECTORY))
        for token in ("USDC", TOKEN, "native", "0x" + "22" * 20)
    ]
    assert counted == [30, 30, 2, 0]


def test_a_budget_may_be_spent_to_the_last_unit_and_no_further():
    assert budget_denial(budget("USDC"), 70, 30, 1) is None
    assert (
        budget_denial(budget("USDC"), 70, 31, 1)
        == "it spends 3.1 USDC, and the budget has 3 of 10 per 1d left"
    )
    assert "1 units of USDC, and the budget has 0 of 100" in budget_denial(budget("USDC"), 130, 1, None)
