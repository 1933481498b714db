"""The console's files, as admin serves them."""


async def test_the_console_serves_only_its_own_files_under_a_strict_policy(rig):
    await rig.apply()
    await rig.start("admin")
    origin = rig.urls["admin"]
    assert "default-src 'self'" in (await rig.api.get(f"{origin}/")).headers["content-security-policy"]
    assert [
        (await rig.api.get(f"{origin}/console/{path}")).status_code
        for path in ("app.js", "%2e%2e/__init__.py", "%00", "pages")
    ] == [200, 404, 404, 404]
