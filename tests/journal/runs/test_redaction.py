"""Redaction hides. It never edits what the next step gets."""

import pytest
from aiohttp import web

from tests.support.projects import manual, merge

LONG = "sk_live_0123456789abcdef"
REPLY = {
    "memo": "Payout to Acme Ltd",
    "invoice": "INV-2048816",
    "own": "a [redacted] of theirs",
    "echo": f"key {LONG}",
    "keyed": {LONG: 1},
}
ASK = """{id: ask, http_call: {url: '${{ vars.sink }}/ask', body: ['${{ secrets.user }}', '${{ secrets.pin }}', '${{ secrets.key }}']},
    compensate: {http_call: {url: '${{ vars.sink }}/undo', body: ['${{ steps.ask.body.memo }}']}}}"""
NAP = "{id: nap, delay: 1ms}"


@pytest.fixture
async def start(rig, sink):
    async def answer(_):
        return web.json_response(REPLY)

    async def start(*steps):
        secrets = "secrets: {user: '${API_USER}', pin: '${API_PIN}', key: '${API_KEY}'}"
        await rig.apply(merge(manual(f"[{', '.join((ASK, *steps))}]"), secrets))
        await rig.start("admin", "executor")

    rig.variables |= {"API_USER": "acme", "API_PIN": "4881", "API_KEY": LONG}
    sink.handlers["/ask"] = answer
    return start


async def test_later_steps_get_what_came_and_views_hide_the_secrets(rig, sink, start):
    copy = "{id: copy, set: {all: ['${{ steps.ask.body.memo }}', '${{ steps.ask.body.invoice }}', '${{ steps.ask.body.own }}', '${{ trigger.input.note }}']}}"
    tell = "{id: tell, for_each: {items: '${{ steps.copy.all }}'}, http_call: {url: '${{ vars.sink }}/tell', body: ['${{ item }}']}}"
    await start(NAP, copy, tell)
    await rig.reaches(await rig.trigger(note="first"), "completed")
    run_id = await rig.trigger(note="from ACME")
    await rig.reaches(run_id, "completed")
    replay = (await rig.change(f"runs/{run_id}/replay", from_checkpoint_id="copy"))["result"]["new_run_id"]
    await rig.reaches(replay, "completed")
    await rig.change(f"runs/{replay}/rollback")
    await rig.reaches(replay, "rolled_back")

    told = [[REPLY["memo"]], [REPLY["invoice"]], [REPLY["own"]], ["from ACME"]]
    assert [each.json for each in sink.at("/tell")[4:]] == told * 2
    assert [each.json for each in sink.at("/undo")] == [[REPLY["memo"]]]
    paths = (f"runs/{run_id}", f"runs/{run_id}/checkpoints/tell", "runs", "audit", "archive")
    shown = "".join([(await rig.api.get(path)).text for path in paths]).lower()
    assert "payout to [redacted] ltd" in shown
    assert not [secret for secret in ("acme", "2048816", LONG) if secret in shown]
    assert LONG not in str(await rig.dump())


@pytest.mark.parametrize(
    "used",
    [
        "steps.ask.body.echo",
        "steps.ask.body",
        "steps.ask.body.keyed.keys()",
        "(steps.ask.body.keyed | first) ~ ''",
        "steps.ask.body.echo | default('x') ~ ''",
        "steps.ask.body.echo == 'x'",
    ],
)
async def test_a_step_that_uses_a_long_secrets_echo_fails_and_names_the_cause(rig, sink, start, used):
    await start(
        f"{{id: tell, http_call: {{url: '${{{{ vars.sink }}}}/tell', body: [\"${{{{ {used} }}}}\"]}}}}"
    )
    run = await rig.reaches(await rig.trigger(), "dead_letter")
    assert ("held a secret" in run["error"]["message"], sink.at("/tell")) == (True, [])


async def test_what_the_first_release_redacted_never_goes_out(rig, sink, start):
    await start(
        "{id: nap, delay: 1h}",
        "{id: tell, http_call: {url: '${{ vars.sink }}/tell', body: ['${{ steps.ask.body.memo }}']}}",
    )
    run_id = await rig.trigger()
    await rig.reaches(run_id, "waiting_delay")
    await rig.sql("UPDATE rflow.step_attempts SET live_output = NULL")
    await rig.skip_delays()
    assert "held a secret" in (await rig.reaches(run_id, "dead_letter"))["error"]["message"]
    assert sink.at("/tell") == []
