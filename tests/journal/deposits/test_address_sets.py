"""Address sets: deriving, changing, reading them in expressions, and what a restore does to them."""

import asyncio

import pytest

from rflow_engine import restoring
from rflow_engine.workflows.applying import ApplyRefused
from tests.support.chain import ALICE, BOB
from tests.support.deposits import PHRASE, SETS, derive, ready, wallet
from tests.support.projects import manual
from tests.support.waiting import until

OTHER_PHRASE = "letter advice cage absurd amount doctor acoustic avoid letter advice cage above"


async def start(rig, *overlays):
    rig.variables["PHRASE"] = PHRASE
    await rig.apply(SETS, *overlays)
    await rig.start("executor")
    await rig.start("admin", PHRASE="")
    await ready(rig)


async def why_refused(rig, path, **fields):
    reply = await rig.post(f"address-sets/{path}", confirm=True, **fields)
    assert reply.status_code in (409, 422), reply.text
    return reply.json()["detail"]


async def members(rig, name="customers", **query):
    return (await rig.get(f"address-sets/{name}", limit=1000, **query))["items"][::-1]


async def test_each_key_has_one_address_for_ever_that_any_wallet_finds(rig):
    await start(rig)
    await rig.start("admin:2", PHRASE="")

    async def ask(number):
        url = f"{rig.urls['admin:2' if number % 2 else 'admin']}/v1/address-sets/customers/derive"
        return (await rig.api.post(url, json={"key": number // 3, "confirm": True})).json()["result"]

    results = await asyncio.gather(*map(ask, range(45)))
    listed = await members(rig)
    assert [(each["address"], each["path"]) for each in listed] == [
        (wallet(index).address, f"m/44'/60'/0'/0/{index}") for index in range(15)
    ]
    assert {(each["key"], each["address"]) for each in results} == {
        (each["key"], each["address"]) for each in listed
    }
    assert (
        await rig.value("SELECT count(*) FROM rflow.operator_audit WHERE action = 'addresses.derive'") == 15
    )

    first = listed[0]
    await rig.change("address-sets/customers/remove", address=first["address"])
    assert (await members(rig, key=first["key"]))[0]["state"] == "removed"
    assert "for ever" in await why_refused(rig, "customers/add", address=first["address"], key="another")
    assert "can have no other" in await why_refused(
        rig, "customers/add", address=wallet(15).address, key=first["key"]
    )
    assert await derive(rig, f" {first['key']} ") == first["address"]
    assert (await members(rig, address=first["address"]))[0]["state"] == "watched"
    for key in ("", "a\0b", "x" * 201, 1.5, True, None, ["a"]):
        await why_refused(rig, "customers/derive", key=key)
    assert "derives no addresses" in await why_refused(rig, "blocked/derive", key="a")
    assert PHRASE not in str(await rig.dump())


async def test_another_phrase_path_or_name_for_addresses_that_were_handed_out_is_refused(rig):
    await start(rig)
    address = await derive(rig, "alice")
    with pytest.raises(ApplyRefused, match="must keep that path"):
        await rig.apply(SETS, {"signers": {"deposits": {"hd": {"path": "m/44'/60'/1'/0"}}}})
    with pytest.raises(ApplyRefused, match="cannot become clients"):
        await rig.apply({**SETS, "address_sets": {"clients": {"derive": "deposits"}}})

    async def stopped_with(*overlays, **variables):
        await rig.stop("executor")
        await rig.apply(*overlays)
        await rig.start("executor", **variables)
        return await until(lambda: rig.services["executor"].loops.problems)

    assert "another phrase" in (await stopped_with(SETS, PHRASE=OTHER_PHRASE))[0]
    assert "another phrase" in await why_refused(rig, "customers/derive", key="bob")
    twin = {"signers": {"hot": {"mnemonic": {"phrase": "${TWIN}", "index": 700}}}}
    assert "overlap those of signer hot" in (await stopped_with(SETS, twin, TWIN=PHRASE))[0]
    renamed = {"signers": {"hd": SETS["signers"]["deposits"]}, "address_sets": {"clients": {"derive": "hd"}}}
    assert "the set customers has handed out" in (await stopped_with(renamed))[0]
    await rig.apply(SETS)
    await ready(rig)
    assert (await derive(rig, "alice"), await derive(rig, "bob")) == (address, wallet(1).address)


async def test_steps_change_sets_once_for_a_lineage_and_expressions_see_them(rig):
    steps = """[
        {id: before, set: {is_in: "${{ in_set('blocked', trigger.input.who) }}"}},
        {id: block, address_set: {set: blocked, add: "${{ trigger.input.who }}", key: 7},
         compensate: {if: "${{ steps.block.changed }}", address_set: {set: blocked, remove: "${{ trigger.input.who }}"}}},
        {id: each, for_each: "${{ trigger.input.all }}", if: "${{ not in_set('blocked', item) }}", set: {}},
        {id: open, address_set: {set: customers, derive: "${{ trigger.input.who }}"}},
    ]"""
    await start(rig, manual(steps, output="\"${{ in_set('customers', steps.open.address) }}\""))
    run = await rig.reaches(await rig.trigger(who=ALICE.lower(), all=[ALICE, BOB]), "completed")
    outputs = {name: step["output"] for name, step in run["step"].items()}
    assert outputs["before"] == {"is_in": False}
    assert outputs["block"] == {"address": ALICE, "key": "7", "changed": True}
    assert outputs["each"] == [None, {"item": BOB}]
    assert (outputs["open"]["address"], run["output"]) == (wallet(0).address, True)

    second = await rig.reaches(await rig.trigger(who=ALICE, all=[]), "completed")
    await rig.change(f"runs/{second['id']}/rollback")
    await rig.reaches(second["id"], "rolled_back")
    assert len(await members(rig, "blocked")) == 1
    await rig.change("address-sets/blocked/remove", address=ALICE)
    await rig.reaches((await rig.change(f"runs/{run['id']}/replay"))["result"]["new_run_id"], "completed")
    assert await members(rig, "blocked") == []
    assert (
        "expected an address"
        in (await rig.reaches(await rig.trigger(who="bob"), "dead_letter"))["error"]["message"]
    )


async def test_rflow_restored_stops_deriving_even_for_a_set_that_the_backup_lacks(rig):
    rig.variables["PHRASE"] = PHRASE
    await rig.apply({"signers": SETS["signers"]})
    assert await rig.database.transact(restoring.note_restore, "test") == (["deposits"], [])
    await start(rig)
    assert "has been restored" in await why_refused(rig, "customers/derive", key="a")
    assert (await rig.get("status"))["healthy"] is False
    await rig.change("address-sets/customers/resume", next_index=0)
    assert await derive(rig, "a") == wallet(0).address
    assert "cannot go back" in await why_refused(rig, "customers/resume", next_index=0)
