"""Sign-ins and people's votes, through a real provider and without a browser."""

import httpx

from rflow_engine import restoring
from tests.support.chain import ALICE
from tests.support.oidc import ACCOUNTS, SECRET, account, signing_in
from tests.support.projects import manual
from tests.support.rig import TOKEN

ASKS = manual(
    "{id: pay, send_transaction: <PAY_INPUT>, approval: {required: 2, exclude_starter: true, on_timeout: proceed}}"
)


async def vote(client, approval, verb="approve"):
    return await client.post(f"approvals/{approval['id']}/{verb}", json={"confirm": True})


async def test_a_person_is_one_vote_and_never_for_their_own_run(rig, chain):
    async with signing_in(rig, ASKS) as provider:
        (starter, _), (second, _), (third, _) = [
            await provider.sign_in(name) for name in ("first", "second", "third")
        ]
        await starter.post(
            "workflows/job/trigger", json={"confirm": True, "key": "a", "input": {"amount": 7}}
        )
        assert (await rig.change("workflows/job/trigger", key="a", input={"amount": 7}))["result"][
            "duplicate"
        ]
        approval = await rig.pending_approval()
        for verb in ("approve", "expire"):
            assert "started this run" in (await vote(starter, approval, verb)).json()["detail"]
        assert (await vote(second, approval)).is_success

        await provider.control(accounts=ACCOUNTS | {"second": account("renamed", "treasury")})
        again, _ = await provider.sign_in("second")
        assert (
            "second@example.com has approved this already" in (await vote(again, approval)).json()["detail"]
        )
        assert (await vote(third, approval)).is_success
        run = await rig.run_in("completed")
    voters = ["second@example.com", "third@example.com"]
    assert (chain.payments(), run["started_by"], run["approvals"][0]["approvers"]) == (
        [(ALICE, 7)],
        ["first@example.com"],
        voters,
    )
    assert (await rig.get("ledger"))["items"][0]["approved_by"] == voters
    assert [row["actor"] for row in (await rig.get("audit", run=run["id"]))["items"]] == [
        *voters[::-1],
        "first@example.com",
    ]


async def test_a_yes_lapses_with_its_role(rig, chain):
    project = manual("{id: pay, send_transaction: <PAY_INPUT>, approval: {}}")
    async with signing_in(rig, project) as provider:
        person, _ = await provider.sign_in("second")
        await rig.trigger()
        approval = await rig.pending_approval()
        await rig.change("workflows/job/pause")
        assert (await vote(person, approval)).is_success
        await rig.apply(project, provider.config({"oncall": "operator"}))
        await rig.change("workflows/job/resume")
        assert (await rig.pending_approval())["id"] != approval["id"]
        assert (chain.nonce(), (await person.get("me")).status_code) == (0, 401)


async def test_a_vote_lapses_with_a_group_and_an_unverified_address_takes_nobodys_name(rig, chain):
    async with signing_in(rig, ASKS) as provider:
        await rig.trigger()
        approval = await rig.pending_approval()
        await vote((await provider.sign_in("first"))[0], approval)
        namesake = account("first", "treasury", email_verified=False)
        await provider.control(accounts={"first": account("first", "oncall"), "namesake": namesake})
        await provider.sign_in("first")
        assert (await rig.pending_approval())["approvers"] == []
        assert (await vote((await provider.sign_in("namesake"))[0], approval)).json()["result"][
            "status"
        ] == "pending"
        (voter,) = (await rig.pending_approval())["approvers"]
        assert (voter.startswith("first@example.com (unverified, "), chain.nonce()) == (True, 0)


async def test_no_yes_outlasts_its_giver_through_an_expiry_or_a_replay_of_their_own(rig, chain):
    project = manual(
        "{id: pay, send_transaction: <PAY_INPUT>, approval: {exclude_starter: true, on_timeout: proceed}}"
    )
    async with signing_in(rig, project) as provider:
        person, _ = await provider.sign_in("first")
        run_id = await rig.trigger()
        approved = await rig.pending_approval()
        await rig.change("workflows/job/pause")
        await vote(person, approved)
        await rig.change(f"runs/{run_id}/cancel")
        assert (await person.post(f"runs/{run_id}/replay", json={"confirm": True})).is_success
        await rig.change("workflows/job/resume")
        expired = await rig.pending_approval()

        await provider.control(accounts={"second": account("second", "treasury", "oncall")})
        await rig.change("workflows/job/pause")
        assert (await vote((await provider.sign_in("second"))[0], expired, "expire")).is_success
        await rig.apply(project, provider.config({"oncall": "operator"}))
        await rig.change("workflows/job/resume")
        assert len({each["id"] for each in (approved, expired, await rig.pending_approval())}) == 3
        assert chain.nonce() == 0


async def test_only_an_answer_that_holds_in_every_way_signs_anyone_in(rig):
    async with signing_in(rig, services=()) as provider:
        for wrong in (
            {"nonce": "another"},
            {"exp": 1},
            {"forged": True},
            {"sub": "second"},
            {"azp": "another"},
        ):
            await provider.control(wrong=wrong)
            client, url = await provider.sign_in("first")
            assert (url.params["trouble"], (await client.get("me")).status_code) == ("invalid", 401), wrong
        accounts = {
            "unverified": account("support", email_verified=False),
            "unvouched": {"email": "support@example.com"},
            "group named so": account("x", "support@example.com"),
            "named as a token": account("x", "oncall", email="admin"),
        }
        await provider.control(wrong=None, accounts=accounts)
        troubles = [(await provider.sign_in(name))[1].params["trouble"] for name in (*accounts, "nobody")]
        assert troubles == ["no_role", "no_role", "no_role", "no_email", "denied"]
    assert (await rig.get("sign-ins"))["items"] == []


async def test_a_cookie_works_on_every_replica_and_for_no_forged_request_until_it_is_ended(rig):
    async with signing_in(rig, manual("{id: note, set: {}}"), services=("admin:2",)) as provider:
        person, _ = await provider.sign_in("first")
        (cookie,) = [each for each in person.cookies.jar if each.name.endswith("-sign-in")]
        assert cookie.has_nonstandard_attr("HttpOnly") and cookie.get_nonstandard_attr("SameSite") == "lax"
        # Replicas stand behind one address.
        behind = {"Host": person.base_url.netloc.decode(), "Cookie": f"{cookie.name}={cookie.value}"}
        async with httpx.AsyncClient(
            base_url=f"{rig.urls['admin:2']}/v1", headers=behind, verify=False
        ) as other:
            assert (await other.get("me")).json()["roles"] == ["approver", "operator"]
            forged = await other.post("workflows/job/pause", json={"confirm": True})
            assert (forged.status_code, (await rig.get("workflows"))["items"][0]["paused_by"]) == (403, None)
            assert (
                "access-control-allow-origin"
                not in (await other.options("me", headers={"Origin": "http://a.example"})).headers
            )

            await provider.control(accounts={"first": account("first", "treasury")})
            await provider.sign_in("first")
            assert (await other.get("me")).json()["roles"] == ["approver"]
            assert (await rig.change("sign-ins/end", actor="First@example.com"))["result"] == {"ended": 2}
            assert (await other.get("me")).status_code == 401

        person, _ = await provider.sign_in("first")
        await rig.database.transact(restoring.note_restore, "test")
        assert (await person.get("me")).status_code == 401
        stored = str(await rig.dump())
        assert not [secret for secret in (SECRET, cookie.value, TOKEN) if secret in stored]


async def test_a_sign_in_by_token_ends_when_the_token_changes(rig):
    rig.variables |= {"OLD": "the-old-value", "NEW": "the-new-value", "STARTS": "a-starter's-token"}

    def tokens(variable):
        return {
            "config": {
                "tokens": {
                    "ops": {"token": f"${{{variable}}}", "roles": "viewer"},
                    "app": {"token": "${STARTS}", "roles": "starter"},
                }
            }
        }

    await rig.apply(tokens("OLD"))
    await rig.start("admin")
    async with httpx.AsyncClient(base_url=rig.urls["admin"], verify=False) as client:
        for token, status in {"wrong": 401, "a-starter's-token": 403, "the-old-value": 200}.items():
            assert (
                await client.post("auth/token", headers={"Authorization": f"Bearer {token}"})
            ).status_code == status
        assert (await client.get("v1/me")).json()["name"] == "ops"
        await rig.apply(tokens("NEW"))
        assert "has been changed or removed" in (await client.get("v1/me")).json()["detail"]
