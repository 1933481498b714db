"""The recipe for a new action, followed to the letter on a copy of the source."""

import hashlib
import re
import shutil

from tests.support import processes
from tests.support.docs import PAGES, ROOT, blocks
from tests.support.effort import only_in_soak
from tests.support.projects import manual
from tests.support.waiting import until


@only_in_soak
async def test_the_recipe_for_a_new_action_works_as_it_is_written(chainless_rig, tmp_path):
    rig = chainless_rig
    recipe = PAGES["docs/architecture.md"].partition("### A new action")[2].partition("\n### ")[0]
    copy = tmp_path / "source"
    for folder in ("libs", "services"):
        shutil.copytree(ROOT / folder, copy / folder)
    shutil.copy(ROOT / "pyproject.toml", copy)
    paths = re.findall(r"Write `(\S+\.py)`", recipe)
    for path, source in zip(paths, blocks(recipe, "python"), strict=True):
        (copy / path).write_text(source)
    rig.variables["PYTHONPATH"] = f"{copy / 'libs'}:{copy / 'services'}"
    for check in (("check",), ("format", "--check")):
        linted = await processes.run(
            "ruff",
            *check,
            *paths,
            cwd=copy,
        )
        assert linted.returncode == 0, linted.stdout

    (step,) = re.findall(r"`(\{id: .*\})`", recipe)
    rig.write(manual(f"[{step}, {{id: keep, set: {{it: '${{{{ steps.hash.digest }}}}'}}}}]"))
    applied = await rig.command("rflow", "apply")
    assert applied.returncode == 0, applied.stderr
    rig.spawn("executor")
    rig.api.base_url = f"{await rig.spawn('admin').url()}/v1"
    await until(lambda: rig.value("SELECT count(*) = 2 FROM rflow.heartbeats"))
    run = await rig.reaches(await rig.trigger(name="rflow"), "completed")
    assert run["step"]["keep"]["output"] == {"it": hashlib.sha256(b"rflow").hexdigest()}
