"""While a replica of the first release is alive, nothing is written that it would misread."""

import pytest

from rflow_engine.workflows.applying import ApplyRefused
from tests.support.chain import ALICE
from tests.support.projects import DECLARED_CHAIN, calling, manual

FAILS = manual("{id: check, assert: {that: false}}")


async def test_expect_and_close_wait_until_the_older_replicas_are_gone(rig):
    await rig.apply(FAILS)
    await rig.start("admin", "executor")
    run_id = (await rig.reaches(await rig.trigger(), "dead_letter"))["id"]
    await rig.stop("executor")
    await rig.sql("""
        INSERT INTO rflow.heartbeats
        SELECT (json_populate_record(beat, json_build_object(
            'instance_id', gen_random_uuid(), 'service', 'executor', 'version', null, 'expires_at', 'infinity'
        ))).* FROM rflow.heartbeats beat
    """)
    pay = calling("Token", "transfer", f"{ALICE}, 1", "expect: {returns: any}")
    expecting = (DECLARED_CHAIN, manual(f"{{id: pay, {pay}}}"))
    with pytest.raises(ApplyRefused, match="an older executor is still running"):
        await rig.apply(*expecting)
    batched = calling("Token", "transfer", f"{ALICE}, 1", "batch: {}")
    steps = manual(f"[{{id: pay, {batched}}}, {{id: say, sign: {{signer: hot, message: hi}}}}]")
    with pytest.raises(ApplyRefused, match=r"(?s)`batch`.*`pool`.*`sign`"):
        await rig.apply(DECLARED_CHAIN, steps, "signers: {desk: {pool: hot}}")
    assert await rig.refusal(f"runs/{run_id}/close", reason="by hand") == "WRONG_STATE"
    await rig.sql("DELETE FROM rflow.heartbeats WHERE version IS NULL")
    await rig.apply(*expecting)
    await rig.change(f"runs/{run_id}/close", reason="by hand")
