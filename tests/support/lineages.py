"""Steps and calls for the tests of replays and rollbacks."""


def call(name):
    return f"{{id: {name}, http_call: {{url: '${{{{ vars.sink }}}}/{name}', body: {{}}}}}}"


async def replay(rig, run_id, **fields):
    return (await rig.change(f"runs/{run_id}/replay", **fields))["result"]["new_run_id"]


BOOK = "{id: book, http_call: {url: '${{ vars.sink }}/book', body: {}}, compensate: {http_call: {method: DELETE, url: '${{ vars.sink }}/book/${{ steps.book.body.id }}'}}}"
PAY = "{id: pay, send_transaction: <PAY_INPUT>, compensate: {send_transaction: <REFUND>}}"


async def completed(rig, **input):
    return (await rig.reaches(await rig.trigger(**input), "completed"))["id"]


async def plan_of(rig, path, **fields):
    reply = await rig.post(path, **fields)
    assert reply.status_code == 200, reply.text
    return reply.json()["plan"]


async def flagged(rig):
    """The ids of the runs that doctor names."""
    return {
        found["subject"] for found in (await rig.get("doctor"))["findings"] if found["kind"] == "flagged_run"
    }
