"""Rehearsals that admin refuses."""

from tests.support.projects import DECLARED_CHAIN, PAYOUT, manual


async def test_a_script_that_cannot_be_played_is_refused_with_its_cause(rig):
    await rig.apply(DECLARED_CHAIN, PAYOUT, manual("{id: note, set: {}}"))
    await rig.start("admin")
    for script, cause in (
        ({"workflow": "payuot", "trigger": {}}, 'Did you mean "payout"'),
        ({"workflow": "payout", "trigger": {"args": {"id": 1}}}, "expected the fields id, to, amount"),
        ({"workflow": "payout", "from_block": 5}, "both from_block and to_block"),
        ({"workflow": "job", "from_block": 0, "to_block": 1}, "no event or block trigger"),
        ({"workflow": "job", "trigger": {}, "mocks": {"nose": {}}}, 'Did you mean "note"'),
        ({"workflow": "job", "trigger": "a: [1"}, "not valid YAML"),
    ):
        reply = await rig.post("rehearsals", **script)
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text
