"""Undoing runs that send nothing."""

import pytest

from tests.support.lineages import BOOK, completed
from tests.support.projects import manual


async def test_a_compensation_uses_the_revision_that_its_step_ran_with(rig, sink):
    def project(path, word):
        undo = f"[{{id: word, set: {{it: '${{{{ vars.word }}}}'}}}}, {{id: call, http_call: {{url: '${{{{ vars.sink }}}}/{path}/${{{{ steps.word.it }}}}'}}}}]"
        return manual(f"{{id: note, set: {{}}, compensate: {undo}}}"), {"vars": {"word": word}}

    await rig.run(*project("old", "then"))
    run_id = await completed(rig)
    await rig.apply(*project("new", "today"))
    await rig.change(f"runs/{run_id}/rollback", wait=30)
    assert [received.path for received in sink.received] == ["/old/then"]


@pytest.mark.parametrize(
    ("window", "is_open"), [("30m", False), ("never", False), ("2h", True), ("unlimited", True)]
)
async def test_the_window_counts_from_when_the_run_settled(rig, window, is_open):
    await rig.run(manual(BOOK, rollback_window=window))
    run_id = await completed(rig)
    await rig.sql("UPDATE rflow.workflow_runs SET settled_at = settled_at - interval '1 hour'")
    assert (await rig.post(f"runs/{run_id}/rollback")).json().get("code") == (
        None if is_open else "ROLLBACK_WINDOW_EXPIRED"
    )
