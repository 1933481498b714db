"""The .rflow/ folder beside a project file."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rflow_values.errors import RflowError


class StateFolder:
    def __init__(self, project_folder: Path) -> None:
        self.path = project_folder.absolute() / ".rflow"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        try:
            self.path.mkdir(exist_ok=True)
            (self.path / ".gitignore").write_text("*\n")
        except OSError as error:
            raise RflowError(f"cannot write to {self.path}: {error.strerror}") from None
        with (self.path / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise RflowError(f"another `rflow start` is running in {self.path.parent}") from None
            yield

    def read(self, name: str) -> str | None:
        return (self.path / name).read_text().strip() if os.access(self.path / name, os.R_OK) else None

    def write(self, name: str, text: str) -> str:
        (self.path / name).touch(mode=0o600)
        (self.path / name).write_text(f"{text}\n")
        return text

    def keep(self, name: str, make: Callable[[], str]) -> str:
        """What the file holds, made the first time."""
        return self.read(name) or self.write(name, make())

    @contextmanager
    def publishing(self, name: str, text: str) -> Iterator[str]:
        try:
            yield self.write(name, text)
        finally:
            (self.path / name).unlink(missing_ok=True)
