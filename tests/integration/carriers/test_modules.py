"""A Safe that pays through a module."""

from tests.support.carriers import findings, payee, paying, paying_a_list, rows
from tests.support.chain import ALICE, BOB, HOT
from tests.support.projects import declared, manual, passing
from tests.support.waiting import until


def treasury(safe, more="", policy="{}"):
    return f"signers: {{treasury: {{safe: {{address: '{safe.address}', module: hot, {more}}}, policy: {policy}}}}}"


async def test_policy_approvals_listings_and_proof_see_the_safes_own_call(rig, chain, safe):
    safe.enable(HOT)
    policy = f"{{allow_recipients: ['{ALICE}'], budgets: {{token: Token, amount: 100, per: 24h}}}}"
    approved = paying("treasury", step="approval: '${{ trigger.input.amount == 60 }}'")
    await rig.run(treasury(safe, policy=policy), approved, paying("treasury", token=None, name="coin"))
    run_id = await rig.trigger(amount=60)
    approval = await rig.pending_approval()
    assert (approval["call"]["sender"], approval["call"]["args"]["to"]) == (safe.address, ALICE)
    await rig.change(f"approvals/{approval['id']}/approve")
    run = await rig.reaches(run_id, "completed")
    assert run["step"]["pay"]["output"]["events"][0]["args"]["from"] == safe.address

    for denied in (await rig.trigger(amount=41), await rig.trigger(amount=1, to=BOB)):
        assert (await rig.reaches(denied, "dead_letter"))["error"]["kind"] == "policy_denied"
    await rig.reaches(await rig.trigger("coin", amount=7), "completed")
    assert (safe.payments(), chain.web3.eth.get_balance(ALICE), chain.nonce()) == ([(ALICE, 60)], 7, 2)
    send = (await rig.get("sends", recipient=ALICE))["items"][-1]
    assert (send["sender"], send["nonce"], send["carrier"]["sender"]) == (safe.address, 0, HOT)
    assert [each["id"] for each in (await rig.get("runs", tx=send["tx_hash"]))["items"]] == [run_id]


async def test_what_would_fail_takes_no_nonce_and_doctor_names_a_module_that_is_not_enabled(rig, chain, safe):
    await rig.run(treasury(safe), paying("treasury"), paying("treasury", token=None, name="coin"))
    assert f"the module {HOT} is not enabled" in (await until(lambda: findings(rig)))[0]
    run_id = await rig.trigger(amount=5)
    assert "has not enabled this module" in (await rig.reaches(run_id, "dead_letter"))["error"]["message"]

    safe.enable(HOT)
    for name, amount, why in (
        ("job", 1001, "InsufficientBalance"),
        ("coin", 2 * 10**18, "too little native coin"),
    ):
        run = await rig.reaches(await rig.trigger(name, amount=amount), "dead_letter")
        assert why in run["error"]["message"]
    assert chain.nonce() == 0
    await rig.change(f"runs/{run_id}/retry")
    await rig.reaches(run_id, "completed")
    await rig.turns(loop="balances", count=1)
    assert (safe.payments(), await findings(rig)) == ([(ALICE, 5)], [])


async def test_a_call_that_fails_only_when_mined_has_no_effect_and_a_frozen_safe_holds_only_its_own(
    rig, chain, safe
):
    safe.enable(HOT)
    gate = manual(f"{{id: pay, {passing(1).replace('hot', 'treasury')}}}", "gate")
    await rig.run(treasury(safe), gate, paying("hot"))
    chain.mine_on_demand(False)
    run_id = await rig.trigger("gate")
    await until(chain.pool)
    chain.shut_gate(True)
    chain.mine_on_demand(True)
    chain.mine()
    assert (await rig.reaches(run_id, "dead_letter"))["error"]["kind"] == "no_effect"

    chain.shut_gate(False)
    await rig.change("signers/treasury/freeze")
    await rig.change(f"runs/{run_id}/retry")
    chain.mine(2)
    await rig.reaches(await rig.trigger(amount=3), "completed")

    async def is_held():
        return "signer treasury is frozen" in ((await rig.show(run_id))["waiting_for"] or "")

    await until(is_held)
    assert chain.passes() == []
    await rig.change("signers/treasury/unfreeze")
    await rig.reaches(run_id, "completed")
    assert chain.passes() == [1]


async def test_a_role_allows_only_what_its_modifier_does(rig, chain, safe):
    roles = chain.deploy("zodiac:Roles", chain.owner, safe.address, safe.address)
    key = b"payouts".ljust(32, b"\0")
    chain.send(roles.functions.assignRoles(HOT, [key], [True]))
    chain.send(roles.functions.allowTarget(key, chain.token.address, 0))
    safe.enable(roles.address)
    through = treasury(safe, f"roles: {{address: '{roles.address}', key: payouts}}")
    await rig.run(through, paying_a_list("treasury", "batch: {max: 2}"), paying("treasury", token=None))
    # This modifier has not been taught to look inside a batch, so it takes the payments only one by one.
    await rig.reaches(await rig.trigger("list", rows=rows([(ALICE, 1), (BOB, 2)])), "completed")
    run = await rig.reaches(await rig.trigger(amount=1), "dead_letter")
    assert "ConditionViolation" in run["error"]["message"]
    assert (safe.payments(), chain.nonce(), await findings(rig)) == ([(ALICE, 1), (BOB, 2)], 2, [])


async def test_a_safes_batch_needs_no_via_and_a_payment_that_it_passes_over_is_not_taken_for_made(
    rig, chain, safe, proxy
):
    safe.enable(HOT)
    picky = chain.deploy("PickyToken")
    chain.send(picky.functions.set(1, payee(3)))  # it returns false for that one
    lists = (
        paying_a_list("treasury", "batch: {wait: 0s}", "Picky"),
        paying_a_list("treasury", "batch: {max: 20}", None, "coin"),
    )
    await rig.run(declared(Picky=picky), treasury(safe), *lists)
    chain.mine_on_demand(False)
    run_id = await rig.trigger("list", rows=rows((payee(number), 5) for number in (1, 1, 2, 3)))
    await until(chain.pool)
    chain.rpc("anvil_setStorageAt", picky.address, "0x0", f"0x{int(payee(2), 16):064x}")
    chain.mine_on_demand(True)
    chain.mine()
    run = await rig.reaches(run_id, "dead_letter")
    errors = [(run["step"][f"pay/item/{key}"]["error"] or {}).get("kind") for key in range(4)]
    assert (errors, safe.payments(picky)) == ([None, None, "no_effect", "reverted"], [(payee(1), 5)] * 2)

    # An estimate starves the Safe's inner call, and this node cannot show that in a simulation.
    proxy.refuse("eth_simulateV1", "the method does not exist", -32601)
    await rig.reaches(
        await rig.trigger("coin", rows=rows((payee(number), 9) for number in range(20))), "completed"
    )
    assert ({chain.web3.eth.get_balance(payee(number)) for number in range(20)}, chain.nonce()) == ({9}, 2)
