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
