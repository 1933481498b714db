"""Pins a release: has its own code, as processes, make each file that the compat tests read."""

import json
import re
import shutil
import socket
import tempfile
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rflow.local.postgres import Postgres
from tests.compat.installing import ROOT, git, install, output_of
from tests.compat.journal import ending
from tests.compat.journal.chains import new_chain, record_chain
from tests.compat.journal.deployment import SERVICES, pinned_rig, step_calls
from tests.compat.journal.dumps import dump_journal
from tests.compat.journal.replies import read_replies
from tests.compat.journal.restoring import restored
from tests.compat.journal.scenario import Scenario, rewind_clock
from tests.compat.pins import RELEASES, Pin
from tests.compat.surface import facts, introspection, schemas
from tests.compat.surface.examples import example_files, variables_for
from tests.compat.surface.free_form import free_form_fields
from tests.compat.surface.metrics import metrics
from tests.support.sink import Sink, serving

_PROJECT = Path(__file__).parent / "journal" / "rflow.yaml"


async def pin_release(revision):
    """The new folder under releases/. It appears only once it is whole, and never replaces another."""
    commit = git("rev-parse", "--verify", f"{revision}^{{commit}}")
    target = RELEASES / commit[:7]
    if target.exists():
        raise SystemExit(
            f"{target} exists. A pin is made once: remove it first if you mean to make it again."
        )
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        folder.chmod(0o711)  # Postgres may run as another user
        release = install(commit, folder / "release")
        pin = Pin(folder / "pin")
        _pin_static_surface(release, pin)
        _pin_examples(release, pin)
        postgres = Postgres(folder / "postgres", "test-password", ["fsync=off"])
        postgres.start()
        try:
            await _pin_journal(release, pin, postgres, folder)
            pin.write_json("release.json", {"commit": commit, "stopped_at": datetime.now(UTC).isoformat()})
            await _pin_ending(release, pin, postgres, folder)
            await _pin_free_form(release, pin, postgres, folder)
        finally:
            postgres.stop("immediate")
        _refuse_local_names(pin, [temporary, str(ROOT), f"{Path.home()}/", socket.gethostname()])
        shutil.copytree(pin.folder, target)
    return target


def _pin_static_surface(release, pin):
    for name, surface in json.loads(release.run("python", "-I", introspection.__file__)).items():
        pin.write(f"surface/{name}.txt", facts.to_text(surface))
    keys = schemas.project_keys(json.loads(release.run("rflow", "schema")))
    pin.write("surface/project-keys.txt", facts.to_text(keys))


def _pin_examples(release, pin):
    for path in example_files(release.source):
        release.run("rflow", "validate", "-c", path, **variables_for(path))
        target = pin.folder / "examples" / path.parent.name
        shutil.copytree(path.parent, target, ignore=shutil.ignore_patterns("*.md"))


async def _pin_journal(release, pin, postgres, folder):
    url = _new_database(postgres, "played")
    pin.write("rflow.yaml", _PROJECT.read_text())
    with new_chain() as chain:
        async with _new_sink() as sink, pinned_rig(folder, url, chain, sink) as rig:
            release.run("rflow", "migrate", **rig.variables)
            release.run("rflow", "apply", "-c", _PROJECT, **rig.variables)
            await rewind_clock(rig, datetime.now(UTC) - timedelta(minutes=1))
            scenario = Scenario(rig, await release.start(rig, *SERVICES))
            await scenario.play()
            await rig.sql("UPDATE rflow.heartbeats SET host = 'replica'")
            pin.write("journal.sql", dump_journal(postgres, url))
            pin.write_json("chain.json", record_chain(chain, scenario.reorged_out))
            pin.write_json("calls.json", step_calls(sink))
            pin.write("requests.jsonl", _json_lines(scenario.requests))
            pin.write("replies.jsonl", _json_lines((await read_replies(rig)).items()))


async def _pin_ending(release, pin, postgres, folder):
    """Has the release finish its own restored journal, which also gives every metric a sample."""
    async with _new_sink() as sink, restored(pin, folder, _new_database(postgres, "restored"), sink) as rig:
        services = await release.start(rig, *SERVICES)
        await ending.finish(rig)
        pin.write_json("ending.json", await ending.outcome(rig))
        urls = {name: await process.url() for name, process in services.items()}
        pin.write("surface/metrics.txt", facts.to_text(await metrics(rig, urls)))
        document = (await rig.api.get(f"{urls['admin']}/openapi.json")).json()
        pin.write("surface/routes.txt", facts.to_text(schemas.routes(document)))


async def _pin_free_form(release, pin, postgres, folder):
    async with _new_sink() as sink, restored(pin, folder, _new_database(postgres, "changed"), sink) as rig:
        await release.start(rig, "admin", "monitor")
        fields = await free_form_fields(rig, lambda: release.start(rig, "executor"))
        pin.write("surface/free-form.txt", facts.to_text(fields))


def _new_database(postgres, name):
    """The URL of a new, empty database."""
    output_of(postgres.binaries / "createdb", "--maintenance-db", postgres.url(), name)
    return postgres.url(name)


@asynccontextmanager
async def _new_sink():
    sink = Sink()
    async with serving(sink.handle) as sink.url:
        yield sink


def _json_lines(values):
    return "".join(json.dumps(value, separators=(",", ":")) + "\n" for value in values)


def _refuse_local_names(pin, names):
    for path in filter(Path.is_file, pin.folder.rglob("*")):
        for name in names:
            if re.search(rf"(?<![\w-]){re.escape(name)}\b", path.read_text()):
                raise SystemExit(f"{path.name} would hold {name}, which belongs to this machine.")
