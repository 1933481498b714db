"""A Safe that pays by proposal."""

import pytest

from rflow_engine.workflows.applying import ApplyRefused
from tests.support.carriers import (
    SPARE,
    SPARE_KEY,
    findings,
    payee,
    paying,
    paying_a_list,
    paying_orders,
    rows,
)
from tests.support.chain import ALICE, BOB
from tests.support.projects import manual, passing
from tests.support.safes import ANN, BEN
from tests.support.sending import age_sends, waiting_for
from tests.support.waiting import until


async def proposed(service, count=1):
    """The fields of the open proposals, once there are so many."""
    return await until(lambda: len(found := service.open()) == count and found)


async def void(rig, chain):
    chain.mine(3)
    await until(lambda: rig.value("SELECT bool_and(final) FROM rflow.sends WHERE status = 'replaced'"))


async def test_a_proposal_is_posted_told_and_executed_behind_other_peoples(rig, chain, safe, service, sink):
    theirs = safe.fields(BOB, 1)
    service.confirm(ANN, theirs)
    service.confirm(ANN, safe.fields(BOB, 2, nonce=500))
    await rig.run(paying("board"))
    await rig.start("monitor")
    run_id = await rig.trigger(amount=60)
    ours = (await proposed(service, 3))[-1]
    assert ours[3:] == (0, 0, 0, 0, *["0x" + "00" * 20] * 2, 1)
    notice = (await until(lambda: sink.at("/notices")))[0].json["message"]
    assert "Token.transfer(" in notice and "0x" + safe.hash_of(ours).hex() in notice

    service.proposals["0x" + safe.hash_of(ours).hex()]["signatures"][ANN.address] = b"\1" * 64 + b"\x1b"
    await waiting_for(rig, "earlier nonces")
    del service.proposals["0x" + safe.hash_of(theirs).hex()]
    assert "nothing is proposed at the Safe's nonce 0" in (await until(lambda: findings(rig)))[0]
    safe.execute(theirs)
    await waiting_for(rig, "1 of 2")
    assert "1 of 2" in (await rig.show(run_id))["waiting_for"]
    service.confirm(BEN, ours, as_message=True)
    run = await rig.reaches(run_id, "completed")
    (send,) = run["step"]["pay"]["transactions"]
    assert (safe.payments(), chain.nonce(), send["nonce"], len(send["attempts"])) == ([(ALICE, 60)], 1, 1, 1)
    receipt = chain.web3.eth.get_transaction_receipt(send["tx_hash"])
    assert int(send["fee"]) == receipt["gasUsed"] * receipt["effectiveGasPrice"]
    assert [each["id"] for each in (await rig.get("runs", tx=send["tx_hash"]))["items"]] == [run_id]


async def test_an_owner_may_execute_a_delegates_proposal_and_a_reorg_brings_it_back(
    rig, chain, safe, service
):
    rig.variables["SPARE_KEY"] = SPARE_KEY
    delegate = "signers: {spare: {private_key: '${SPARE_KEY}'}, board: {safe: {proposer: spare}}}"
    await rig.run(delegate, paying("board"))
    run_id = await rig.trigger(amount=60)
    await waiting_for(rig, "no owner's delegate")
    service.delegates.append(SPARE)
    await rig.sql("UPDATE rflow.sends SET retry_at = NULL")
    (ours,) = await proposed(service)
    with pytest.raises(ApplyRefused, match="signer board cannot be removed"):
        await rig.apply(delegate, paying("board"), {"signers": {"board": {"safe": {"address": BOB}}}})
    safe.execute(ours)
    assert (await rig.reaches(run_id, "completed"))["step"]["pay"]["output"]["fee"] == 0

    chain.reorg(1)
    await until(lambda: rig.value("SELECT bool_and(status = 'pending') FROM rflow.sends"))
    assert (safe.payments(), service.open(), (await rig.show(run_id))["paid"]) == ([], [ours], "unknown")
    safe.execute(ours)
    await until(lambda: rig.value("SELECT bool_and(status = 'confirmed') FROM rflow.sends"))
    assert (safe.payments(), len(service.proposals), chain.nonce(SPARE)) == ([(ALICE, 60)], 1, 0)


async def test_a_timeout_proposes_a_rejection_and_a_retry_waits_until_that_is_final(
    rig, chain, safe, service
):
    await rig.run(paying("board", step="timeout: 1h"))
    run_id = await rig.trigger(amount=60)
    await proposed(service)
    assert await rig.refusal(f"runs/{run_id}/close", reason="by hand") == "SEND_IN_FLIGHT"
    await age_sends(rig, "2 hours")
    _, rejection = await proposed(service, 2)
    assert rejection == safe.fields(safe.address)
    service.confirm(ANN, rejection)
    assert (await rig.reaches(run_id, "dead_letter"))["error"]["kind"] == "replaced"

    await rig.change(f"runs/{run_id}/retry")
    await rig.reaches(run_id, "waiting_tx")
    await rig.turns(loop=f"sends of {safe.address}")
    assert service.open() == []
    await void(rig, chain)
    (again,) = await proposed(service)
    service.confirm(ANN, again)
    await rig.reaches(run_id, "completed")
    assert (safe.payments(), safe.nonce) == ([(ALICE, 60)], 2)


async def test_a_cancel_and_a_freeze_say_that_owners_can_execute_and_rflow_no_longer_does(
    rig, chain, safe, service
):
    await rig.run(paying("board"))
    run_id = await rig.trigger(amount=60)
    (ours,) = await proposed(service)
    for path in ("signers/board/freeze", "signers/hot/freeze", f"runs/{run_id}/cancel"):
        assert "owners can still execute" in " ".join((await rig.post(path)).json()["plan"]["warnings"])
    await rig.change("signers/board/freeze")
    await waiting_for(rig, "frozen")
    service.confirm(ANN, ours)
    await rig.change(f"runs/{run_id}/cancel")
    await proposed(service, 2)
    await rig.change("signers/board/unfreeze")
    await waiting_for(rig, "its rejection has 1 of 2")
    run = await rig.show(run_id)
    assert (run["status"], run["paid"], run["final"], chain.nonce()) == ("cancelled", "unknown", False, 0)
    assert await rig.refusal(f"runs/{run_id}/replay") == "SEND_IN_FLIGHT"

    safe.execute(ours)
    assert "its proposal was executed" in (await until(lambda: findings(rig, "flagged_run")))[0]
    assert ((await rig.show(run_id))["paid"], safe.payments()) == ("yes", [(ALICE, 60)])


async def test_a_reverted_execution_leaves_the_proposal_live(rig, chain, safe, service):
    await rig.run(manual(f"{{id: pay, {passing(1).replace('hot', 'board')}}}"))
    run_id = await rig.trigger()
    (ours,) = await proposed(service)
    chain.mine_on_demand(False)
    service.confirm(ANN, ours)
    await until(chain.pool)
    chain.shut_gate(True)
    chain.mine_on_demand(True)
    chain.mine(4)
    assert "would revert" in (await until(lambda: findings(rig)))[0]
    assert (safe.nonce, chain.nonce(), (await rig.show(run_id))["status"]) == (0, 1, "waiting_tx")
    chain.shut_gate(False)
    await rig.reaches(run_id, "completed")
    assert (chain.passes(), len(service.proposals)) == ([1], 1)


async def test_what_else_takes_the_nonce_voids_it_unless_it_holds_the_same_call(rig, chain, safe, service):
    await rig.run(paying("board", step="retry: {backoff: 0s}"), paying("board", token=None, name="coin"))
    other_run = await rig.trigger(amount=60)
    await proposed(service)
    same_run = await rig.trigger("coin", amount=70)
    await proposed(service, 2)
    safe.execute(safe.fields(BOB, 1))
    safe.execute(safe.fields(ALICE, 70, safe_tx_gas=100_000))
    assert (await rig.reaches(other_run, "dead_letter"))["error"]["kind"] == "replaced"
    assert (await rig.reaches(same_run, "dead_letter"))["error"]["kind"] == "outcome_unknown"
    await void(rig, chain)
    assert await rig.refusal(f"runs/{same_run}/retry") == "WRONG_STATE"
    await rig.change(f"runs/{same_run}/retry", paid=["pay"])
    await rig.reaches(same_run, "completed")
    assert (chain.web3.eth.get_balance(ALICE), safe.payments(), service.open()) == (70, [], [])


async def test_what_the_safe_could_not_pay_behind_its_open_proposals_takes_no_nonce(rig, safe, service):
    await rig.run(
        paying_a_list("board", each="parallel: 2"), paying_a_list("board", "batch: {wait: 0s}", None, "coin")
    )
    for name, amount in (("list", 600), ("coin", 6 * 10**17)):
        await rig.trigger(name, rows=rows([(ALICE, amount), (BOB, amount)]))
    await proposed(service, 2)
    await until(
        lambda: rig.value(
            "SELECT count(*) = 2 FROM rflow.sends WHERE strpos(waiting_for::text, 'behind') > 0"
        )
    )
    assert await rig.value("SELECT max(nonce) FROM rflow.sends") == 1


async def test_a_batch_whose_member_loses_its_cause_is_rejected_and_the_rest_go_once_it_is_void(
    rig, chain, safe, service
):
    await rig.run(
        paying_orders("board", "batch: {max: 3, wait: 1h}"), paying_a_list("board", "batch: {wait: 1h}")
    )
    run_id = await rig.trigger("list", rows=rows([(payee(1), 1), (payee(2), 2)]))
    await rig.reaches(run_id, "waiting_tx")
    chain.order(amount=3)
    (batch,) = await proposed(service)
    assert (batch[0], batch[3]) == (safe.multi_send.address, 1)
    chain.reorg(1)
    service.confirm(ANN, (await proposed(service, 2))[1])
    await until(lambda: rig.value("SELECT count(*) = 4 FROM rflow.sends WHERE status = 'replaced'"))
    await rig.turns(loop=f"sends of {safe.address}")
    assert service.open() == []

    await void(rig, chain)
    await until(
        lambda: rig.sql("UPDATE rflow.sends SET created_at = now() - interval '2h' WHERE status = 'queued'")
    )
    service.confirm(ANN, (await proposed(service))[0])
    await rig.reaches(run_id, "completed")
    assert safe.payments() == [(payee(1), 1), (payee(2), 2)]


async def test_an_outage_takes_no_nonce_and_a_proposal_that_the_journal_lacks_freezes_the_safe(
    rig, safe, service
):
    service.status = 503
    await rig.run(paying("board"))
    run_id = await rig.trigger(amount=60)
    await waiting_for(rig, "HTTP 503")
    assert await rig.value("SELECT count(nonce) FROM rflow.sends") == 0
    service.status = None
    await rig.sql("UPDATE rflow.sends SET retry_at = NULL")
    (ours,) = await proposed(service)
    await waiting_for(rig, "1 of 2")
    service.proposals.clear()
    assert await proposed(service) == [ours]
    safe.execute(ours)
    await rig.reaches(run_id, "completed")

    (posted,) = service.proposals.values()
    service.add(
        safe.fields(ALICE, 5), ANN.address, posted["origin"]
    )  # as after a restore, with a new proposer
    await rig.trigger(amount=5)
    assert "nonce 1" in (await until(lambda: findings(rig, "frozen_signer")))[0]
    assert len(service.open()) == 1


async def test_a_node_without_old_state_is_pointed_to_the_receipt(rig, chain, safe, service, monkeypatch):
    async def nothing(*_):
        return {}

    monkeypatch.setattr("rflow_chain.safes.reading.executions_around", nothing)
    await rig.run(paying("board"))
    run_id = await rig.trigger(amount=60)
    (ours,) = await proposed(service)
    (safe_tx_hash,) = service.proposals
    service.executed[safe_tx_hash] = chain.order()["transactionHash"].to_0x_hex()  # which proves nothing
    receipt = safe.execute(ours)
    await waiting_for(rig, "its nonce is used")
    service.executed[safe_tx_hash] = receipt["transactionHash"].to_0x_hex()
    await rig.reaches(run_id, "completed")


async def test_the_owners_own_payment_at_a_nonce_that_was_never_posted_is_not_taken_for_ours(
    rig, safe, service, monkeypatch
):
    monkeypatch.setattr(service, "_take", lambda body: "the nonce is executed already")
    await rig.run(paying("board", token=None))
    run_id = await rig.trigger(amount=60)
    await waiting_for(rig, "executed already")
    safe.execute(safe.fields(ALICE, 60))
    assert (await rig.reaches(run_id, "dead_letter"))["error"]["kind"] == "outcome_unknown"


async def test_a_keys_address_in_place_of_a_safes_never_has_another_key_sign(rig, chain):
    rig.variables["SPARE_KEY"] = SPARE_KEY
    chain.rpc("anvil_setBalance", SPARE, hex(10**20))
    chain.give(SPARE, 5)
    board = f"board: {{safe: {{address: '{SPARE}', proposer: hot, service: '{rig.sink.url}'}}}}"
    signers = f"signers: {{{board}, spare: {{private_key: '${{SPARE_KEY}}'}}}}"
    await rig.run(signers, paying("spare"), paying("board", name="wrong"))
    await rig.reaches(await rig.trigger(amount=5), "completed")
    run = await rig.reaches(await rig.trigger("wrong", amount=5), "dead_letter")
    assert "is that of a key" in run["error"]["message"]
    assert (chain.payments(), chain.payments(by=SPARE)) == ([], [(ALICE, 5)])
