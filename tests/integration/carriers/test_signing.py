"""The `sign` action."""

from eth_account import Account
from eth_account.messages import encode_defunct

from tests.support.chain import ALICE, BOB, HOT
from tests.support.projects import declared, manual, on_order
from tests.support.waiting import until

MESSAGES = "signers: {hot: {policy: {allow_sign: message}}}"
_FIELDS = {
    "owner": "address",
    "spender": "address",
    "value": "uint256",
    "nonce": "uint256",
    "deadline": "uint256",
}


def permit(token):
    values = (HOT, "${{ trigger.input.spender }}", "${{ trigger.input.amount }}", 0, 2**40)
    return {
        "domain": {
            "name": "Uniswap V2",
            "version": "1",
            "chainId": 31337,
            "verifyingContract": token.address,
        },
        "types": {"Permit": [{"name": name, "type": kind} for name, kind in _FIELDS.items()]},
        "primaryType": "Permit",
        "message": dict(zip(_FIELDS, values, strict=True)),
    }


async def test_a_real_token_accepts_a_permit_that_has_passed_its_policy_and_its_approval(rig, chain):
    token = chain.deploy("uniswap:ERC20", 1000)
    policy = {
        "allow_sign": {"domain": "Lp", "type": "Permit"},
        "allow_recipients": ALICE,
        "budgets": {"token": "Lp", "amount": 100, "per": "24h"},
    }
    step = {
        "id": "permit",
        "approval": "${{ trigger.input.amount == 70 }}",
        "sign": {"signer": "hot", "typed_data": permit(token)},
    }
    elsewhere = {"id": "permit", "sign": {"signer": "hot", "typed_data": permit(chain.token)}}
    message = {"id": "say", "sign": {"signer": "hot", "message": "hello"}}
    workflows = manual([step]), manual([elsewhere], "elsewhere"), manual([message], "message")
    await rig.run(declared(Lp=token), {"signers": {"hot": {"policy": policy}}}, *workflows)
    run_id = await rig.trigger(spender=ALICE, amount=70)
    approval = await rig.pending_approval()
    assert approval["summary"].startswith("a signature by hot of Permit")
    assert [int(total["amount"]) for total in approval["totals"]] == [70]
    await rig.change(f"approvals/{approval['id']}/approve")
    signature = bytes.fromhex(
        (await rig.reaches(run_id, "completed"))["step"]["permit"]["output"]["signature"][2:]
    )
    chain.send(token.functions.permit(HOT, ALICE, 70, 2**40, signature[64], signature[:32], signature[32:64]))
    assert (token.functions.allowance(HOT, ALICE).call(), chain.nonce()) == (70, 0)

    for name, spender, why in (
        ("job", ALICE, "the budget has 30"),
        ("job", BOB, "not in allow_recipients"),
        ("elsewhere", ALICE, "not in allow_sign"),
        ("message", ALICE, "not in allow_sign"),
    ):
        run = await rig.reaches(await rig.trigger(name, spender=spender, amount=31), "dead_letter")
        assert why in run["error"]["message"]


async def test_a_lineage_signs_once_obeys_a_freeze_and_counts_as_paid(rig):
    steps = "{id: say, sign: {signer: hot, message: 'for ${{ run.id }}'}}"
    await rig.run(MESSAGES, manual(steps))
    assert await rig.refusal("workflows/job/trigger") == "KEY_REQUIRED"
    await rig.change("signers/hot/freeze")
    run_id = await rig.trigger()
    assert "frozen" in (await rig.reaches(run_id, "waiting_tx"))["waiting_for"]
    await rig.turns(loop="sends of signatures")
    await rig.change("signers/hot/unfreeze")
    run = await rig.reaches(run_id, "completed")
    output = run["step"]["say"]["output"]
    assert Account.recover_message(encode_defunct(text=f"for {run_id}"), signature=output["signature"]) == HOT

    assert (run["paid"], await rig.refusal(f"runs/{run_id}/rollback")) == ("yes", "IRREVERSIBLE_STEP")
    replay = (await rig.change(f"runs/{run_id}/replay"))["result"]["new_run_id"]
    assert (await rig.reaches(replay, "completed"))["step"]["say"]["output"] == output
    assert len((await rig.get("sends"))["items"]) == 1


async def test_a_signature_checks_its_cause_and_halts_its_workflow_if_that_goes_afterwards(rig, chain):
    await rig.run(
        MESSAGES, on_order("{id: say, sign: {signer: hot, message: 'order ${{ trigger.args.id }}'}}")
    )
    await rig.change("signers/hot/freeze")
    chain.order(1)
    (first,) = await rig.runs_in("waiting_tx")
    await rig.stop("indexer")
    chain.reorg(1)
    await rig.change("signers/hot/unfreeze")
    await until(lambda: rig.value("SELECT strpos(waiting_for::text, 'not confirmed') > 0 FROM rflow.sends"))
    await rig.start("indexer")
    await rig.reaches(first, "orphaned")

    chain.order(2)
    await rig.runs_in("completed")
    chain.reorg(1)
    await rig.incident("__reorg:payout")
    assert [send["call"]["args"] for send in (await rig.get("sends"))["items"]] == [{"text": "order 2"}]
