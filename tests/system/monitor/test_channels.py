"""The channels, as a monitor's own process and rflowctl use them."""

import pytest

from tests.support.projects import manual
from tests.support.vendors import PATHS
from tests.support.waiting import until


@pytest.fixture
def rig(chainless_rig):
    return chainless_rig


async def test_hostile_text_reaches_every_vendor_pings_nobody_and_leaves_no_secret_behind(rig, vendors, sink):
    halts = manual(
        "{id: check, assert: {that: false, message: '${{ trigger.input.text }}'}}",
        on_failure="halt",
        liveness="{max_silence: 1h}",
    )
    await rig.apply(
        vendors.project, halts, {"config": {"monitoring": {"notify": list(PATHS), "interval": "250ms"}}}
    )
    await rig.start("admin", "executor", "indexer")
    monitor = rig.spawn("monitor", RFLOW_LOG_LEVEL="debug")
    await rig.trigger(text="@everyone <!channel> <@U1> & \0" + "\U0001f4b8&" * 3000)
    await until(lambda: all(vendors.shown.values()), vendors.shown)
    assert (
        "@everyone &lt;!channel&gt;" in vendors.shown["slack"][0]
        and "@everyone" in vendors.shown["discord"][0]
    )
    assert (vendors.pinged, [list(own.values()) for own in vendors.open.values()]) == (
        [],
        [["error"], ["P2"]],
    )
    await rig.change("workflows/job/resume")
    await until(lambda: all(len(shown) == 2 for shown in vendors.shown.values()))
    assert vendors.open == {"pagerduty": {}, "opsgenie": {}}
    for path in PATHS.values():  # and this time each echoes a secret in its refusal
        sink.answer(path, 403, text=" ".join(vendors.variables.values()))
    await rig.keep_quiet_for("2 hours")
    await until(
        lambda: rig.value("SELECT count(*) = 7 FROM rflow.notices WHERE outcome->>'status' = 'failed'")
    )
    assert (
        sink.at("/v2/enqueue")[-1].json["payload"]["severity"],
        sink.at("/v2/alerts")[-1].json["priority"],
    ) == ("critical", "P1")
    assert "\nmonitor: liveness of job (1h)" in f"\n{monitor.output}"
    written = monitor.output + str(await rig.dump())
    assert [
        secret
        for secret in ("slack-secret", "discord-secret", "webhook-secret", *vendors.variables.values())
        if secret in written
    ] == []


async def test_channels_test_proves_a_channel_and_leaves_no_pager_open(rig, vendors, sink):
    await rig.apply(vendors.project)
    await rig.start("admin")
    assert await rig.refusal("channels/slack/test") == "WRONG_STATE"
    await rig.start("monitor")
    await until(lambda: rig.value("SELECT true FROM rflow.heartbeats WHERE service = 'monitor'"))
    assert [(await rig.change(f"channels/{name}/test"))["result"]["status"] for name in PATHS] == [
        "delivered"
    ] * 7
    assert vendors.open == {"pagerduty": {}, "opsgenie": {}}
    sink.answer(PATHS["slack"], 404)
    done = await rig.command("rflowctl", "channels", "test", "slack")
    assert (done.returncode, "HTTP 404" in done.stdout) == (1, True)
