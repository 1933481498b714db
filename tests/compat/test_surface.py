"""Whatever a release offered is still offered. Additions pass."""

import json
from contextlib import suppress

from typer.testing import CliRunner

from rflow import cli
from tests.compat.journal.deployment import SERVICES
from tests.compat.surface import facts, introspection, schemas
from tests.compat.surface.examples import example_files, variables_for
from tests.compat.surface.metrics import metrics
from tests.support.waiting import until


def assert_kept(pin, name, today):
    released = facts.from_text(pin.read(f"surface/{name}.txt"))
    assert released
    broken = facts.breaks(released, today)
    assert not broken, "\n".join([f"since {pin.name}:", *broken])


async def test_every_route_keeps_its_fields(pin, rig):
    await rig.start("admin", wait=False)
    assert_kept(pin, "routes", schemas.routes(await rig.get(f"{rig.urls['admin']}/openapi.json")))


def test_every_command_keeps_its_flags_and_arguments(pin):
    assert_kept(pin, "commands", introspection.commands())


def test_every_project_key_is_still_taken(pin):
    printed = CliRunner().invoke(cli.app, ["schema"], catch_exceptions=False).stdout
    assert_kept(pin, "project-keys", schemas.project_keys(json.loads(printed)))


def test_every_error_keeps_its_name_and_status(pin):
    assert_kept(pin, "errors", introspection.errors())


async def test_every_metric_keeps_its_labels(pin, upgraded):
    released = facts.from_text(pin.read("surface/metrics.txt"))

    async def is_whole():
        return not facts.breaks(released, await metrics(upgraded, upgraded.urls))

    await upgraded.start(*SERVICES)
    # A payment gives each counter a sample. The monitor's gauges come with its next round.
    upgraded.chain.mine_on_demand(True)
    upgraded.chain.order(amount=100)
    await until(
        lambda: upgraded.value("SELECT true FROM rflow.sends WHERE amount = 100 AND status = 'confirmed'")
    )
    with suppress(AssertionError):  # the assertion below names what is missing
        await until(is_whole)
    assert_kept(pin, "metrics", await metrics(upgraded, upgraded.urls))


def test_every_example_project_is_still_valid(pin):
    paths = example_files(pin.folder)
    assert paths
    for path in paths:
        result = CliRunner().invoke(cli.app, ["validate", "-c", str(path)], env=variables_for(path))
        assert result.exit_code == 0, f"{path}: {result.exception}"
