"""Waiting, with a progress bar, for what an executor does."""

import time
from typing import Any

from rflowctl import client

_PATIENCE = 30  # for an executor to take it up


def wait_for(path: str, doing: str, advice: str = "", **query: Any) -> None:
    """Returns once what is at the path is no longer running."""
    from rich.console import Console
    from rich.progress import Progress

    started = time.monotonic()
    with Progress(
        console=(console := Console(stderr=True)), transient=True, disable=not console.is_terminal
    ) as progress:
        bar = progress.add_task(doing)
        while (state := client.request("GET", path, params=query).json())["status"] == "running":
            progress.update(bar, completed=state["percent"])
            waited = time.monotonic() - started
            if waited > _PATIENCE and not _has_executor():
                client.fail(f"no executor is running. {advice}".strip(), client.REFUSED)
            time.sleep(min(0.05 + waited / 5, 1))


def _has_executor() -> bool:
    return any(
        service["name"] == "executor" and service["replicas"]
        for service in client.request("GET", "status").json()["services"]
    )
