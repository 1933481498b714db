"""The console's answers, through the client."""

import pytest

from rflow_sdk import AsyncClient, Forbidden
from tests.support.carriers import paying
from tests.support.chain import ALICE
from tests.support.rig import TOKEN

BUDGET = "signers: {hot: {policy: {budgets: {token: Token, amount: 10e18, per: 24h}}}}"
TEAM = "config: {tokens: {team: {token: '${TEAM}', roles: viewer, workflows: other}}}"


async def test_the_client_asks_what_the_console_does_and_a_limited_token_finds_only_its_own(rig, chain):
    rig.variables["TEAM"] = "the-teams-token"
    await rig.run(paying("hot", step="approval: {}"), paying("hot", name="other"), BUDGET, TEAM)
    run_id = await rig.trigger(amount=25 * 10**17)
    approval = (await rig.pending_approval())["id"]
    async with AsyncClient(rig.urls["admin"], TOKEN) as client:
        assert [group.kind for group in (await client.problems()).items][-1] == "waiting_approval"
        (item,) = (await client.approvals.review(approval)).items
        assert item.is_new and f"2.5 Token to {ALICE}" in item.text
        plan = (await client.approvals.approve(approval, dry_run=True)).plan
        assert not (await client.audit.plan(plan.id)).applied
        await client.approvals.approve(approval, plan_id=plan.id)
        assert (await client.audit.plan(plan.id)).by == "admin"
        await rig.reaches(run_id, "completed")

        (found,) = (await client.search(ALICE)).items
        (payment,) = (await client.lineages.show(run_id)).payments
        assert (str(found.run_id), payment.state, chain.payments()) == (
            run_id,
            "made",
            [(ALICE, 25 * 10**17)],
        )
        assert [each.id async for each in client.lineages.list(show="completed")] == [found.id]
        assert [budget.left.amount async for budget in client.budgets()] == ["7.5"]
        assert (await client.directory()).networks[0].addresses[chain.token.address] == "Token"
        assert [step.id for step in (await client.workflows.show("job")).steps] == ["pay"]

    async with AsyncClient(rig.urls["admin"], "the-teams-token") as team:
        for text in (ALICE, run_id, run_id[-8:], payment.tx_hash):
            assert (await team.search(text, workflow="other")).items == []
        with pytest.raises(Forbidden):
            await team.search(ALICE)
