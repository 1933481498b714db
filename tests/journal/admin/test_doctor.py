"""What `doctor` advises."""

from rflow_engine import restoring
from rflow_journal import accounts
from tests.support.carriers import SPARE_KEY, paying
from tests.support.chain import ALICE
from tests.support.projects import DECLARED_CHAIN


async def test_a_signer_frozen_for_a_restore_is_to_be_recovered_and_never_just_unfrozen(rig):
    async def hints():
        findings = (await rig.get("doctor"))["findings"]
        return {each["subject"]: each["hint"] for each in findings if each["kind"] == "frozen_signer"}

    rig.variables["SPARE_KEY"] = SPARE_KEY
    signers = {"spare": {"private_key": "${SPARE_KEY}"}, "desk": {"pool": ["hot", "spare"]}}
    await rig.apply(DECLARED_CHAIN, {"signers": signers}, paying("desk"))
    await rig.start("admin")
    await rig.change("signers/spare/freeze")
    assert await hints() == {"spare": "rflowctl signers unfreeze spare --yes"}
    await rig.change("signers/spare/unfreeze")

    await rig.database.transact(restoring.note_restore, "test")
    recoveries = {name: f"rflowctl signers recover {name}" for name in ("hot", "spare", "desk")}
    assert await hints() == recoveries
    chain_id = (await rig.get("status"))["networks"][0]["chain_id"]
    await rig.database.transact(accounts.publish_address, "hot", ALICE)
    await rig.database.transact(accounts.freeze_for_unknown_nonce, chain_id, ALICE, "nonce 1 is unknown")
    assert await hints() == recoveries
