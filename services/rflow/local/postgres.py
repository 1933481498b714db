"""A private Postgres, run from the machine's own binaries."""

import os
import pwd
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from glob import glob
from pathlib import Path
from typing import Any

from rflow.local.ports import free_port
from rflow_values.errors import RflowError

OLDEST_VERSION = 15
_PLACES = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "~/.cache/rflow/conda/bin",
)
# Where the data goes when root's project folder is closed to the unprivileged user.
_REACHABLE_HOME = Path("/var/lib/rflow")


def find_binaries(version: int | None = None) -> Path:
    """The folder of that major version, by default the newest."""
    folders = [Path(found) for place in _PLACES for found in glob(os.path.expanduser(place))]
    if on_path := shutil.which("postgres"):
        folders.append(Path(on_path).resolve().parent)
    installed = {}
    for folder in folders:
        if all((folder / program).exists() for program in ("postgres", "initdb", "pg_ctl")):
            banner = subprocess.run([folder / "postgres", "--version"], capture_output=True, text=True).stdout
            if major := re.search(r"\d+", banner):
                installed[int(major[0])] = folder
    chosen = version or max([OLDEST_VERSION, *installed])
    if chosen not in installed:
        raise RflowError(
            f"PostgreSQL {version or f'{OLDEST_VERSION} or newer'} is not installed. Install it "
            "(`apt install postgresql` or `brew install postgresql@17`), or set DATABASE_URL."
        )
    return installed[chosen]


def _unprivileged_user() -> pwd.struct_passwd | None:
    """Postgres refuses to run as root."""
    if os.geteuid() != 0:
        return None
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


class Postgres:
    def __init__(self, folder: Path, password: str, settings: Sequence[str] = ()) -> None:
        self.port = 0
        self._folder = folder
        self._password = password
        self._settings = settings
        self._user = _unprivileged_user()
        marker = folder / "data" / "PG_VERSION"
        self.binaries = find_binaries(int(marker.read_text()) if marker.exists() else None)

    @property
    def _data(self) -> Path:
        return self._folder.resolve() / "data"

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://rflow:{self._password}@127.0.0.1:{self.port}/{database}?sslmode=disable"

    def start(self) -> None:
        if not (self._data / "PG_VERSION").exists():
            self._create()
        self.stop()  # one that a killed launcher left running
        self.port = self.port or free_port()
        settings = (
            f"port={self.port}",
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            *self._settings,
        )
        options = " ".join(f"-c {setting}" for setting in settings)
        self._must(
            self.binaries / "pg_ctl",
            "start",
            "-w",
            "-D",
            self._data,
            "-l",
            self._data.parent / "log",
            "-o",
            options,
        )

    def stop(self, mode: str = "fast") -> None:
        if (self._data / "postmaster.pid").exists():
            self._run(self.binaries / "pg_ctl", "stop", "-w", "-m", mode, "-D", self._data)

    def _create(self) -> None:
        if (
            self._user
            and not self._folder.exists()
            and self._run("test", "-x", self._folder.parent).returncode
        ):
            _REACHABLE_HOME.mkdir(exist_ok=True)
            self._folder.symlink_to(tempfile.mkdtemp(dir=_REACHABLE_HOME))
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=self._folder.resolve()) as password:
            print(self._password, file=password, flush=True)
            for path in (self._folder, password.name) if self._user else ():
                shutil.chown(path, self._user.pw_uid, self._user.pw_gid)  # type: ignore[union-attr]
            options = (
                "-U",
                "rflow",
                "-A",
                "scram-sha-256",
                "-E",
                "UTF8",
                "--locale=C",
                f"--pwfile={password.name}",
            )
            self._must(self.binaries / "initdb", *options, "-D", self._data)

    def _run(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        user = self._user
        identity: dict[str, Any] = (
            {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []} if user else {}
        )
        # It gets none of the caller's variables, which hold keys.
        environment = {"PATH": os.defpath, "LC_ALL": "C"}
        return subprocess.run(
            command,
            capture_output=True,
            text=True,
            cwd="/",
            env=environment,
            start_new_session=True,
            **identity,
        )

    def _must(self, *command: str | Path) -> None:
        if (result := self._run(*command)).returncode:
            raise RflowError(f"cannot start Postgres in {self._folder}: {result.stderr.strip()}")
