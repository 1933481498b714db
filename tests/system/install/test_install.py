"""The package as a user gets it, outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import processes
from tests.support.docs import GUIDES
from tests.support.effort import IS_LONG
from tests.support.following import follow_guide, follow_tutorial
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


@pytest.fixture(scope="module", params=["wheel", "git"] if IS_LONG else ["wheel"])
def installed(request, tmp_path_factory):
    """The folder of its programs. Nothing is left of the checkout that it came from."""
    folder = tmp_path_factory.mktemp("installed")
    repository = committed_copy(folder / "repository")

    def uv(*arguments, cwd=folder):
        done = subprocess.run([processes.BIN / "uv", *arguments], cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    package = f"git+file://{repository}"
    if request.param == "wheel":  # built from the source distribution, which proves that too
        uv("build", "--out-dir", folder, cwd=repository)
        (package,) = folder.glob("*.whl")
    uv("venv", "--python", sys.executable, "env")
    uv("pip", "install", "--python", "env", "--constraint", ROOT / "requirements.lock", package)
    shutil.rmtree(repository)
    return folder / "env/bin"


@pytest.mark.soak
@pytest.mark.skipif(not IS_LONG, reason="it takes minutes: `make manual`")
@pytest.mark.parametrize("page", ["docs/tutorial.md", *GUIDES])
async def test_each_page_reaches_its_result_when_it_is_followed(installed, tmp_path, chainless_rig, page):
    folder = tmp_path / "reader"
    folder.mkdir()
    if page not in GUIDES:
        await follow_tutorial(folder, installed)
    else:
        own_database = (
            {"DATABASE_URL": chainless_rig.variables["DATABASE_URL"]} if "production" in page else {}
        )
        await follow_guide(page, folder, installed, **own_database)


@pytest.mark.soak
async def test_the_installed_demo_and_client_work(installed, tmp_path, chainless_rig):
    output = await succeed(installed / "rflow", "demo", "--once", cwd=tmp_path)
    assert "each paid once and exactly" in output
    assert "rflowctl status" in output
    await chainless_rig.run(manual("{id: note, set: {}}", output="{n: '${{ 2 ** 100 }}'}"))
    await succeed(installed / "rflow", "init", "shop", "--template", "withdrawals", cwd=tmp_path)
    await succeed(
        installed / "python",
        "-c",
        USE_THE_SDK,
        chainless_rig.urls["admin"],
        TOKEN,
        cwd=tmp_path / "shop",
    )
