"""What holds for every route of the API."""

import re

from tests.support.rig import TOKEN


async def test_no_route_answers_without_a_token_and_the_docs_page_needs_no_internet(rig):
    await rig.apply()
    await rig.start("admin")
    origin = rig.urls["admin"]
    routes = [
        (method, path)
        for path, methods in (await rig.api.get(f"{origin}/openapi.json")).json()["paths"].items()
        for method in methods
        if path.startswith("/v1")
    ]
    assert len(routes) > 30
    for method, path in routes:
        for authorization in ("", "Bearer wrong", f"Basic {TOKEN}"):
            reply = await rig.api.request(
                method, origin + re.sub("{.*?}", "x", path), headers={"Authorization": authorization}
            )
            assert (reply.status_code, reply.json()["code"]) == (401, "UNAUTHORIZED")
    page = (await rig.api.get(f"{origin}/docs")).text
    assets = re.findall(r'(?:src|href)="(.*?)"', page)
    assert assets and "://" not in page
    assert {(await rig.api.get(origin + asset)).status_code for asset in assets} == {200}


async def test_a_request_that_is_wrong_is_told_so_in_rflows_own_words(rig):
    await rig.apply()
    await rig.start("admin")
    replies = [
        await rig.api.get("runs/7"),
        await rig.api.get("sends?limit=0&recipient=0x1"),
        await rig.post("runs/retry"),
        await rig.post("runs/retry", workflow="job", confirm="yes", reson="x"),
    ]
    assert [reply.json()["detail"] for reply in replies] == [
        'id: expected a whole id, such as 0190f5c2-7d3a-7c4e-9b1a-3f2e8d6c5b4a, but got "7"',
        'limit: expected at least 1, but got "0"; recipient: expected an address (0x and 40 hex digits), but got "0x1"',
        "give a workflow, a status or both",
        'confirm: expected true or false, but got "yes"; reson: this request has no such field. Remove it, or check its spelling',
    ]
