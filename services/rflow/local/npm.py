"""Packages from npm, installed once into the user's cache."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

from rflow_values.errors import RflowError

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rflow"


def installed(package: str, version: str) -> Path:
    """The node_modules folder that holds it."""
    folder = CACHE / f"{package.lstrip('@').replace('/', '-')}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            if shutil.which("npm") is None:
                raise RflowError(f"{package} comes from npm, which is not installed. Install Node.js.")
            command = [
                "npm",
                "install",
                "--ignore-scripts",
                "--no-audit",
                "--prefix",
                str(folder),
                f"{package}@{version}",
            ]
            if (result := subprocess.run(command, capture_output=True, text=True)).returncode:
                raise RflowError(f"cannot install {package} from npm: {result.stderr.strip()}")
            (folder / "complete").touch()
    return folder / "node_modules"
