"""A commit of this repository, installed apart from the checkout."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support import processes
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Installation:
    source: Path
    bin: Path

    def run(self, program, *arguments, **variables):
        """What one of its programs prints."""
        return output_of(self.bin / program, *arguments, cwd=self.bin, env=processes.environment(variables))

    async def start(self, rig, *names):
        """Its services as ready processes, by name. The rig's API calls go to its admin."""
        services = {name: rig.spawn(name, program=[self.bin / "rflow"], RFLOW_LEASE="10s") for name in names}
        urls = {name: await process.url() for name, process in services.items()}
        for url in urls.values():
            await _until_ready(rig, url)
        if "admin" in urls:
            rig.api.base_url = f"{urls['admin']}/v1"
        return services


async def _until_ready(rig, url):
    async def is_ready():
        return (await rig.api.get(f"{url}/ready")).is_success

    await until(is_ready, f"{url} to be ready")


def output_of(*command, **options):
    """What a command prints. It must succeed."""
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def git(*arguments):
    return output_of("git", *arguments, cwd=ROOT).strip()


def install(commit, folder):
    """The commit, exported into the folder, with a venv that holds its own locked dependencies."""
    installation = Installation(folder / "source", folder / "venv" / "bin")
    installation.source.mkdir(parents=True)
    git("archive", "--output", folder / "source.tar", commit)
    output_of("tar", "-xf", folder / "source.tar", cwd=installation.source)
    uv = [processes.BIN / "uv", "--quiet"]
    output_of(*uv, "venv", "--python", sys.executable, folder / "venv")
    options = ["--python", folder / "venv", "--compile-bytecode", "--constraint", "requirements.lock"]
    output_of(*uv, "pip", "install", *options, ".", cwd=installation.source)
    return installation


TODAY = Installation(ROOT, processes.BIN)
