"""Listings, doctor, the archive, and the API as its OpenAPI document describes it."""

import asyncio
import json
import shlex
from collections import Counter

import pytest

from tests.support import processes
from tests.support.chain import ALICE, BOB, HOT
from tests.support.effort import only_in_soak
from tests.support.projects import PAYOUT, manual
from tests.support.rig import TOKEN
from tests.support.stuck import STUCK, get_stuck
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("forks")


async def test_state_shows_all_that_is_stuck_and_every_listing_prints(rig):
    await get_stuck(rig)
    await rig.change("workflows/naps/pause")
    state = await rig.get("state")
    assert state["runs"] == dict.fromkeys(
        ["waiting_event", "waiting_delay", "waiting_approval", "dead_letter", "failed", "completed"], 1
    )
    kinds = {
        "waits": "waits",
        "delays": "naps",
        "approvals": "asks",
        "cursors": "payout",
        "circuits": "trips",
    }
    for kind, workflow in kinds.items():
        assert (
            [item["workflow"] for item in state[kind]]
            == [item["workflow"] for item in (await rig.get(kind))["items"]]
            == [workflow]
        )
        assert (
            (await rig.get(kind, workflow="halts"))["items"]
            == (await rig.get("state", workflow="halts"))[kind]
            == []
        )
    assert state["repairs"][0]["action"] == "workflow.pause"
    for filters, count in (
        ({"recipient": ALICE.lower(), "since": "1h"}, 1),
        ({"recipient": BOB}, 0),
        ({"pending": True}, 0),
        ({"since": "2999-01-01T00:00:00Z"}, 0),
    ):
        assert len((await rig.get("sends", **filters))["items"]) == count
    commands = {
        "state inspect": "Emitter.Message on main",
        "sends ls": ALICE,
        "circuit show trips": "1 of 1",
        "cursors ls": "payout",
        "audit ls --kind read": "state.inspect",
    }
    for (command, expected), done in zip(
        commands.items(),
        await asyncio.gather(*(rig.command("rflowctl", *command.split()) for command in commands)),
        strict=True,
    ):
        assert (done.returncode, expected in done.stdout) == (0, True), (command, done)


@only_in_soak
async def test_each_hint_of_doctor_clears_its_finding(rig, chain, sink):
    await get_stuck(rig)
    sink.answer("/undo", 400, 200)
    project = [
        STUCK,
        "vars: {mended: true}",
        manual("{id: note, set: {}, compensate: {http_call: {url: '${{ vars.sink }}/undo'}}}", "undoes"),
    ]
    await rig.apply(*project)
    run_id = (await rig.reaches(await rig.trigger("undoes"), "completed"))["id"]
    await rig.change(f"runs/{run_id}/rollback", wait=30)
    chain.send(chain.emitter.functions.raw([chain.emitter.events.Order.topic, b"\0" * 32], b"short"))
    await rig.runs_in("dead_letter", workflow="payout")
    await rig.stop("indexer")
    chain.mine(9)
    await rig.sql("UPDATE rflow.networks SET head = :head, confirmed = :head", head=chain.head)
    await rig.sql("UPDATE rflow.cursors SET moved_at = moved_at - interval '1 hour'")
    await rig.sql("UPDATE rflow.waits SET deadline = deadline - interval '2 hours'")
    await rig.sql("UPDATE rflow.approvals SET created_at = created_at - interval '2 days'")

    assert [finding["hint"] for finding in (await rig.get("doctor"))["findings"]] == ["rflow indexer"]
    printed = await rig.command("rflowctl", "doctor", "--deep")
    revive, *findings = (await rig.get("doctor", deep=True))["findings"]
    kinds = [
        "stale_cursor",
        "overdue_wait",
        "halt",
        "open_circuit",
        "stale_approval",
        "dead_letters",
        "dead_letters",
        "failed_rollback",
    ]
    assert (printed.returncode, [finding["kind"] for finding in findings]) == (1, kinds)
    assert findings[0]["message"].startswith("The hint SKIPS") and findings[1]["message"].startswith(
        "the scan of this wait is behind"
    )
    for finding in findings:
        assert f"  {finding['hint']}\n" in printed.stdout
        done = await rig.command(*shlex.split(finding["hint"]))
        assert done.returncode == 0, done
        left = (await rig.get("doctor", deep=True))["findings"]
        assert finding["hint"] not in [other["hint"] for other in left]
    rig.spawn(*shlex.split(revive["hint"])[1:])
    await rig.change(f"runs/{(await rig.run_in('dead_letter', 'asks'))['id']}/dismiss")

    async def is_healthy():
        return (await rig.get("doctor", deep=True))["healthy"]

    await until(is_healthy)


async def test_the_hints_for_an_empty_signer_and_a_wrong_chain_id_clear_their_findings(rig, chain):
    async def findings():
        return {
            finding["kind"]: shlex.split(finding["hint"]) for finding in (await rig.get("doctor"))["findings"]
        }

    async def found(*kinds):
        return set(await findings()) == set(kinds)

    chain.rpc("anvil_setBalance", HOT, "0x0")
    await rig.run(PAYOUT)
    await rig.start("monitor")
    await until(lambda: found("low_balance"))
    # cast would ask for a key at the terminal.
    _, _, address, _, value, *_ = (await findings())["low_balance"]
    sent = chain.web3.eth.send_transaction({"from": chain.owner, "to": address, "value": int(value)})
    chain.web3.eth.wait_for_transaction_receipt(sent, poll_latency=0.002)
    await rig.turns(loop="balances", count=1)
    await until(found)

    await rig.stop("indexer", "executor")
    await rig.apply("networks: {main: {chain_id: 5}}")
    await rig.start("indexer", "executor", wait=False)
    hint = await until(lambda: _hint_of(findings(), "rpc"))
    rig.write(PAYOUT)
    assert (await rig.command(*hint)).returncode == 0
    await until(found)


async def _hint_of(findings, kind):
    return (await findings).get(kind)


async def test_the_archive_holds_every_row_across_pages(rig, chain, monkeypatch):
    monkeypatch.setattr("rflow_admin.views.archive._PAGE", 2)
    await rig.run(PAYOUT)
    chain.orders(2**60, 5)
    await rig.runs_in("completed", 5)
    assert (await rig.command("rflowctl", "archive", "export", "-o", "all.jsonl")).returncode == 0
    lines = [json.loads(line) for line in (rig.folder / "all.jsonl").read_text().splitlines()]
    assert Counter(line["type"] for line in lines) == {"run": 5, "step": 5, "send": 5, "audit": 2}
    assert {line["trigger"]["args"]["amount"] for line in lines if line["type"] == "run"} == {
        str(2**60 + n) for n in range(5)
    }


@only_in_soak
async def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(rig):
    await get_stuck(rig)
    known = {
        "id": [run["id"] for run in (await rig.get("runs"))["items"]],
        "workflow": list(STUCK["workflows"]),
        "network": ["main"],
        "name": ["hot", "main"],
    }
    known |= {"run": known["id"]}
    settings = [f"[dictionaries.{name}]\nvalues = {json.dumps(values)}" for name, values in known.items()]
    settings += [
        "[parameters]",
        '"query.wait" = 0',  # or a read of a parked run's result would take that long
        *(f'"path.{name}" = {{dictionary = "{name}", probability = 0.8}}' for name in known),
    ]
    (rig.folder / "schemathesis.toml").write_text("\n".join(settings))
    await rig.stop("indexer", "monitor")
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = [
        "--checks",
        checks,
        "--phases",
        "fuzzing",
        "--max-examples",
        "12",
        "--seed",
        "1",
        "--generation-database",
        "none",
    ]
    done = await processes.run(
        "schemathesis",
        "run",
        f"{rig.urls['admin']}/openapi.json",
        "-H",
        f"Authorization: Bearer {TOKEN}",
        *options,
        cwd=rig.folder,
        variables=rig.variables,
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
    assert await rig.value("SELECT count(DISTINCT action) FROM rflow.operator_audit") > 20
