from rflow_indexer.triggers.backfill import BackfillMeter


def test_a_backfill_shows_how_far_it_is_and_what_the_rest_will_take(monkeypatch):
    meter, seen = BackfillMeter(), []
    for second, block in ((0, 1000), (10, 1250), (30, 1900), (31, None)):
        with monkeypatch.context() as patch:
            patch.setattr("rflow_indexer.triggers.backfill.time.monotonic", lambda second=second: second)
            seen.append(meter.measure(block, 2000))
    assert seen == [None, {"percent": 25, "seconds_left": 30}, {"percent": 90, "seconds_left": 3}, None]
