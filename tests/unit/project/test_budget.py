import pytest

from rflow_project.expressions.templates import render
from rflow_values.errors import BadValue

ROWS = [{"to": f"0x{n:040x}", "amount": str(n)} for n in range(10_000)]
SCOPE = {"rows": ROWS, "text": "a" * 900_000}


@pytest.mark.parametrize(
    "source",
    [
        "rows | select('in', rows) | list | length",
        "text | list | map('keccak') | first",
        "rows" + " | select" * 60 + " | list | length",
        " + ".join(["(text | lower | length)"] * 150),
        " + ".join(["(rows | tojson | length)"] * 20),
    ],
    ids=range(5),
)
def test_an_evaluation_past_its_budget_fails_and_names_the_expression(source):
    with pytest.raises(BadValue, match="past the limit of 500,000 steps") as failure:
        render("${{ " + source + " }}", SCOPE)
    assert source in str(failure.value)


def test_several_passes_over_the_longest_list_fit_and_each_evaluation_has_its_own_budget():
    source = "${{ rows | selectattr('amount', 'gt', 0) | sort(attribute='to') | map(attribute='amount') | unique | sum }}"
    assert [render(source, SCOPE) for _ in range(3)] == [49_995_000] * 3


@pytest.mark.parametrize(
    "source",
    ["texts | map('replace', 'a', new=long) | list | length", "abi_encode('uint256[]', many) is string"],
)
def test_what_a_helper_makes_counts_as_work(source):
    scope = {"texts": ["a" * 199] * 150, "long": "b" * 5000, "many": [1] * 60_000}
    with pytest.raises(BadValue, match="steps for one evaluation"):
        render(f"${{{{ {source} }}}}", scope)


def test_an_evaluation_costs_the_same_when_its_list_has_been_indexed_before():
    scope = {"allowed": list(range(60_000)), "xs": list(range(115_000))}
    for _ in range(2):
        with pytest.raises(BadValue, match="steps for one evaluation"):
            render("${{ 5 in allowed and (xs | sum) > 0 }}", scope)
