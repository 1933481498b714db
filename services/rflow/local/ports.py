"""Choosing ports."""

from contextlib import ExitStack

from rflow_journal.presence import SERVICES
from rflow_runtime.serving import bind


def free_port() -> int:
    with bind("127.0.0.1", 0) as listener:
        return int(listener.getsockname()[1])


def service_ports(host: str, first: int) -> dict[str, int]:
    """Four ports from `first` on, or any four for 0. Raises if one is taken."""
    with ExitStack() as held:
        listeners = {
            name: held.enter_context(bind(host, first and first + n)) for n, name in enumerate(SERVICES)
        }
        return {name: listener.getsockname()[1] for name, listener in listeners.items()}
