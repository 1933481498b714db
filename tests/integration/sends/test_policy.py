import pytest

from rflow_chain.records import Call
from rflow_chain.tokens import ERC20
from rflow_engine.sends.policy import Directory, denial
from rflow_project.models.project import Project
from rflow_project.models.signers import Policy
from tests.support.chain import ALICE, BOB, HOT
from tests.support.projects import PAYOUT, manual

TOKEN = "0x" + "11" * 20
PROJECT = Project.model_validate(
    {"name": "", "contracts": {"Token": {"abi": ["function transfer(address, uint256)"]}}}
)


def moving(function, to):
    return Call(HOT, TOKEN, 0, ERC20.function(function).encode_call([to, 5]))


@pytest.mark.parametrize(
    ("policy", "allowed", "denied"),
    [
        ({"allow_to": "Token"}, moving("transfer", BOB), Call(HOT, BOB, 0, b"")),
        ({"allow_to": BOB.lower()}, Call(HOT, BOB, 1, b""), moving("transfer", BOB)),
        ({"allow_functions": "Token.transfer"}, moving("transfer", BOB), moving("approve", BOB)),
        (
            {"allow_functions": "Token.transfer"},
            moving("transfer", BOB),
            Call(HOT, BOB, 0, moving("transfer", BOB).data),
        ),
        ({"allow_functions": "Token.transfer"}, moving("transfer", BOB), Call(HOT, BOB, 1, b"")),
        ({"allow_recipients": ALICE}, moving("approve", ALICE), moving("approve", BOB)),
        ({"allow_recipients": ALICE}, Call(HOT, ALICE, 1, b""), Call(HOT, BOB, 1, b"")),
        ({"max_value": 5}, Call(HOT, BOB, 5, b""), Call(HOT, BOB, 6, b"")),
        ({}, moving("transfer", BOB), Call(HOT, TOKEN, 0, moving("transfer", BOB).data[:-1])),
        (
            {"allow_to": "Token", "allow_recipients": None},
            Call(HOT, TOKEN, 0, b"1234"),
            moving("transfer", BOB),
        ),
    ],
)
def test_a_rule_allows_one_call_and_denies_its_neighbour(policy, allowed, denied):
    rules, directory = Policy.model_validate(policy), Directory(PROJECT, {"Token": {TOKEN}})
    assert (denial(rules, directory, allowed), bool(denial(rules, directory, denied))) == (None, True)


async def test_two_executors_racing_for_one_budget_never_overspend_it_and_it_rolls_on(rig, chain):
    rules = "signers: {hot: {policy: {allow_to: Token, budgets: {token: Token, network: main, amount: 1000, per: 24h}}}}"
    await rig.run(
        PAYOUT,
        {
            "workflows": {
                "twin": manual("{id: pay, send_transaction: <PAY>}", trigger="<ON_ORDER>")["workflows"]["job"]
            }
        },
        rules,
    )
    await rig.start("executor:2")
    chain.orders(100, 10)
    await rig.runs_in("completed")
    await rig.stop("executor")
    chain.orders(110, 10)
    await rig.runs_in("dead_letter", 31)
    await rig.runs_in("completed", 9)
    assert (900 < sum(amount for _, amount in chain.payments()) <= 1000, chain.nonce()) == (True, 9)
    run = await rig.run_in("dead_letter")
    assert run["error"]["kind"] == "policy_denied"
    await rig.sql("UPDATE rflow.sends SET nonce_taken_at = nonce_taken_at - interval '1 day'")
    await rig.change(f"runs/{run['id']}/retry")
    await rig.reaches(run["id"], "completed")


async def test_executors_that_freeze_on_either_side_of_taking_nonces_share_one_budget(rig, chain):
    await rig.apply(PAYOUT, "signers: {hot: {policy: {budgets: {token: Token, amount: 1000, per: 24h}}}}")
    await rig.start("indexer")
    frozen = []
    for point, first, count in (("after", 100, 3), ("before", 103, 12)):
        chain.orders(first, count)
        frozen.append(rig.spawn("executor", RFLOW_FAULT=f"send.{point}_nonce:STOP"))
        await frozen[-1].until_frozen()
    assert 0 < await rig.value("SELECT sum(amount) FROM rflow.sends WHERE nonce >= 0") < 1000
    await rig.start("executor", RFLOW_LEASE="2s")
    await rig.runs_in("dead_letter", 6)
    for executor in frozen:
        executor.signal("CONT")
    chain.orders(115, 5)
    await rig.runs_in("dead_letter", 11)
    await rig.runs_in("completed", 9)
    for executor in frozen:
        executor.signal("TERM")
        assert await executor.exit_code() == 0
    assert (900 < sum(amount for _, amount in chain.payments()) <= 1000, chain.nonce()) == (True, 9)


async def test_native_coin_has_its_own_limits(rig, chain):
    rules = f"signers: {{hot: {{policy: {{allow_recipients: {BOB}, budgets: {{token: native, amount: 10, per: 1h}}}}}}}}"
    await rig.run(
        manual(
            "{id: pay, send_transaction: {network: main, signer: hot, to: '${{ trigger.input.to }}', value: 6}}"
        ),
        rules,
    )
    assert (
        "allow_recipients"
        in (await rig.reaches(await rig.trigger(to=ALICE), "dead_letter"))["error"]["message"]
    )
    await rig.reaches(await rig.trigger(to=BOB), "completed")
    assert (
        "has 4 of 10 native per 1h left"
        in (await rig.reaches(await rig.trigger(to=BOB), "dead_letter"))["error"]["message"]
    )
    assert chain.nonce() == 1
