"""A transfer that was mined has not always paid."""

import pytest

from tests.support.chain import ALICE, BOB, HOT
from tests.support.lineages import plan_of
from tests.support.projects import calling, declared, manual, passing
from tests.support.waiting import until

SILENT, LOGS_FAILURE, LOGS_FEE, ALWAYS_FALSE, NEVER_LOGS, BURNS_AND_MINTS = range(6)
PAY_60 = calling("Soft", "transfer", f"{ALICE}, 60")
PAY_BOTH = f"""{{id: pay, for_each: {{items: [{ALICE}, {BOB}], parallel: 2}}, compensate: {{{passing(1)}}},
    {calling("Soft", "transfer", "'${{ item }}', 60")}}}"""


@pytest.fixture
def token(chain):
    return chain.deploy("SoftToken")


def held(token):
    return sorted(token.functions.balanceOf(holder).call() for holder in (ALICE, BOB))


async def both_in_one_block(rig, chain, token, habit, later=None):
    """The run that has sent 60 to each of two people, from a balance of 100."""
    chain.send(token.functions.set(habit, HOT, 100))
    await rig.run(declared(Soft=token), manual(PAY_BOTH))
    chain.mine_on_demand(False)
    run_id = await rig.trigger()
    await until(lambda: len(chain.pool()) == 2)
    if later:
        chain.send(later, gasPrice=chain.web3.eth.get_block("pending")["baseFeePerGas"])
    chain.mine()
    chain.mine_on_demand(True)
    return await rig.reaches(run_id, "dead_letter")


@pytest.mark.parametrize(
    ("habit", "is_topped_up"), [(LOGS_FAILURE, False), (LOGS_FEE, False), (SILENT, True)]
)
async def test_a_declined_transfer_fails_its_step_and_a_retry_pays_it(rig, chain, token, habit, is_topped_up):
    top_up = token.functions.set(habit, HOT, 100)
    run = await both_in_one_block(rig, chain, token, habit, top_up if is_topped_up else None)
    assert (run["error"]["kind"], held(token)) == ("no_effect", [0, 60])
    chain.send(top_up)
    await rig.change(f"runs/{run['id']}/retry")
    await rig.reaches(run["id"], "waiting_tx")
    chain.mine(2)
    await rig.reaches(run["id"], "completed")
    assert (held(token), chain.nonce()) == ([60, 60], 3)


async def test_a_declined_transfer_is_not_refunded(rig, chain, token):
    run = await both_in_one_block(rig, chain, token, SILENT)
    chain.mine(3)
    planned = (await rig.change(f"runs/{run['id']}/rollback", allow_partial=True))["plan"]["details"][
        "compensate"
    ]
    await rig.reaches(run["id"], "rolled_back")
    assert len(planned) == len(chain.passes()) == 1


async def test_where_nothing_shows_which_transfer_paid_an_operator_must_say(rig, chain, token):
    run = await both_in_one_block(rig, chain, token, NEVER_LOGS)
    assert (run["error"]["kind"], run["error"]["outcome_unknown"]) == ("outcome_unknown", True)
    chain.send(token.functions.set(NEVER_LOGS, HOT, 100))
    chain.mine(2)
    for repair, code in (
        ("retry", "WRONG_STATE"),
        ("replay", "WRONG_STATE"),
        ("rollback", "IRREVERSIBLE_STEP"),
    ):
        assert await rig.refusal(f"runs/{run['id']}/{repair}") == code
    word = {"paid": [], "unpaid": []}
    for step in run["steps"]:
        if step["state"] == "unknown":
            has_paid = token.functions.balanceOf(step["transactions"][0]["recipient"]).call()
            word["paid" if has_paid else "unpaid"].append(step["id"])
    await rig.change(f"runs/{run['id']}/retry", **word)
    await rig.reaches(run["id"], "completed")
    assert held(token) == [60, 60]


async def test_a_paid_transfer_that_is_mined_again_and_declines_is_no_longer_completed(rig, chain, token):
    chain.send(token.functions.set(LOGS_FAILURE, HOT, 100))
    await rig.run(declared(Soft=token), manual(f"{{id: pay, {PAY_60}}}"))
    run_id = (await rig.reaches(await rig.trigger(), "completed"))["id"]
    chain.reorg(1)
    chain.send(token.functions.shutDown(True))
    await until(lambda: chain.nonce() == 1)
    chain.send(token.functions.shutDown(False))
    chain.mine(2)
    await rig.reaches(run_id, "dead_letter")
    assert (await plan_of(rig, f"runs/{run_id}/retry"))["details"]["may_send"] == ["pay"]
    await rig.change(f"runs/{run_id}/retry")
    await rig.reaches(run_id, "completed")
    assert held(token) == [0, 60]


@pytest.mark.parametrize(
    ("habit", "expect"), [(NEVER_LOGS, ""), (BURNS_AND_MINTS, ""), (ALWAYS_FALSE, "expect: {returns: any}")]
)
async def test_a_token_that_logs_or_returns_oddly_can_still_pay(rig, chain, token, habit, expect):
    chain.send(token.functions.set(habit, HOT, 100))
    await rig.run(
        declared(Soft=token), manual(f"{{id: pay, {calling('Soft', 'transfer', f'{ALICE}, 60', expect)}}}")
    )
    await rig.reaches(await rig.trigger(), "completed")
    assert held(token) == [0, 60]


async def test_a_call_is_refused_for_an_address_without_code_and_a_memo_is_not(rig, chain):
    def sending(name, more=""):
        action = (
            f"network: main, signer: hot, to: {BOB}, value: 1, data: '${{{{ trigger.input.data }}}}'{more}"
        )
        return manual(f"{{id: pay, send_transaction: {{{action}}}}}", name)

    await rig.run(sending("job"))
    for data in ("0xd0e30db0", chain.token.encode_abi("transfer", [ALICE, 5])):
        run = await rig.reaches(await rig.trigger(data=data), "dead_letter")
        assert f"there is no contract at {BOB}" in run["error"]["message"]
    await rig.reaches(await rig.trigger(data="0x" + b"rent".hex()), "completed")
    await rig.apply(sending("job", ", expect: {code: false}"))
    await rig.reaches(await rig.trigger(data="0xd0e30db0"), "completed")
    assert (chain.nonce(), chain.web3.eth.get_balance(BOB)) == (2, 2)
