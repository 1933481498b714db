"""Keys of an action that are worked out when the step runs."""

from tests.support.projects import manual


async def test_whole_maps_of_headers_and_query_come_from_data_and_stay_text(rig, sink):
    call = "{url: '${{ vars.sink }}/q', headers: '${{ trigger.input.headers }}', query: '${{ trigger.input.query }}'}"
    await rig.run(manual(f"{{id: call, http_call: {call}}}"))
    await rig.reaches(await rig.trigger(headers={"X-Who": "${{ run.id }}"}, query={"a&b": 1}), "completed")
    (received,) = sink.received
    assert (received.headers["X-Who"], received.target) == ("${{ run.id }}", "/q?a%26b=1")
    for headers, why in (({"a\r\nb": "c"}, "cannot be a header's name"), ([], "expected a map")):
        run = await rig.reaches(await rig.trigger(headers=headers, query={}), "dead_letter")
        assert why in run["error"]["message"]
    assert len(sink.received) == 1


async def test_a_notice_picks_its_channels_and_severity(rig, sink):
    notify = "{channels: '${{ trigger.input.to }}', severity: '${{ trigger.input.level }}', message: hello}"
    channels = {name: {"webhook": {"url": f"{sink.url}/{name}"}} for name in "abc"}
    await rig.run(manual(f"{{id: tell, notify: {notify}}}"), {"notifications": {"channels": channels}})
    await rig.reaches(await rig.trigger(to=["a", "c"], level="critical"), "completed")
    for to, level, why in (
        (["b", "d"], "info", 'unknown channel "d"'),
        ("b", "loud", "severity: expected one of"),
    ):
        run = await rig.reaches(await rig.trigger(to=to, level=level), "dead_letter")
        assert why in run["error"]["message"]
    assert sorted((each.path, each.json["severity"]) for each in sink.received) == [
        ("/a", "critical"),
        ("/c", "critical"),
    ]
