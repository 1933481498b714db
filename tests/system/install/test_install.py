"""The package as a user gets it, outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import processes
from tests.support.effort import IS_LONG
from tests.support.projects import manual
from tests.support.rig import TOKEN

ROOT = Path(__file__).parents[3]

USE_THE_SDK = """
import sys, rflow_sdk
assert rflow_sdk.Client(sys.argv[1], sys.argv[2]).start("job", key="k").result(timeout=60) == {"n": 2**100}
assert not {"sqlalchemy", "web3", "aiohttp", "rflow_engine"} & set(sys.modules)
import test_withdrawals
test_withdrawals.test_a_cleared_withdrawal_is_paid_less_the_fee()
"""


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.run(
        ["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


async def succeed(*command, cwd):
    result = await processes.run(*command, cwd=cwd)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def committed_copy(folder):
    for name in git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1]:
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        git(folder, *arguments)
    return folder


@pytest.mark.soak
@pytest.mark.parametrize("source", ["wheel", "git"] if IS_LONG else ["wheel"])
async def test_the_installed_demo_and_client_work(tmp_path, chainless_rig, source):
    repository = committed_copy(tmp_path / "repository")
    package = f"git+file://{repository}"
    if source == "wheel":  # built from the source distribution, which proves that too
        await succeed("uv", "build", "--out-dir", tmp_path, cwd=repository)
        (package,) = tmp_path.glob("*.whl")
    await succeed("uv", "venv", "--python", sys.executable, "env", cwd=tmp_path)
    pinned = ["--constraint", ROOT / "requirements.lock"]
    await succeed("uv", "pip", "install", "--python", "env", *pinned, package, cwd=tmp_path)
    shutil.rmtree(repository)

    output = await succeed(tmp_path / "env/bin/rflow", "demo", "--once", cwd=tmp_path)
    assert "each paid once and exactly" in output
    assert "rflowctl status" in output
    await chainless_rig.run(manual("{id: note, set: {}}", output="{n: '${{ 2 ** 100 }}'}"))
    await succeed(tmp_path / "env/bin/rflow", "init", "shop", "--template", "withdrawals", cwd=tmp_path)
    await succeed(
        tmp_path / "env/bin/python",
        "-c",
        USE_THE_SDK,
        chainless_rig.urls["admin"],
        TOKEN,
        cwd=tmp_path / "shop",
    )
