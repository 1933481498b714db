"""A local chain."""

import re
import shutil
import subprocess
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rflow.local import npm
from rflow_values.errors import RflowError

VERSION = "1.7.1"


def find_anvil() -> Path:
    if on_path := shutil.which("anvil"):
        return Path(on_path)
    for binary in npm.installed("@foundry-rs/anvil", VERSION).glob("@foundry-rs/anvil-*/bin/anvil"):
        return binary
    raise RflowError("npm has no anvil for this platform. Install Foundry, so that anvil is on PATH.")


@contextmanager
def running_anvil(*options: str, port: int = 0) -> Iterator[str]:
    """Gives its URL."""
    command = [str(find_anvil()), "--host", "127.0.0.1", "--port", str(port), "--color", "never", *options]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)
    try:
        assert process.stdout is not None
        listening = next(
            (found for line in process.stdout if (found := re.search(r"Listening on (\S+)", line))), None
        )
        if listening is None:
            raise RflowError(f"anvil did not start. Is port {port} taken?" if port else "anvil did not start")
        # It would block once the pipe was full.
        threading.Thread(target=deque, args=(process.stdout, 0), daemon=True).start()
        yield f"http://{listening[1]}"
    finally:
        process.kill()
        process.wait()
