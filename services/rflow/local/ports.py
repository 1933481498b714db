"""Choosing ports."""

import random
from contextlib import ExitStack, suppress

from rflow_journal.presence import SERVICES
from rflow_runtime.listening import bind
from rflow_values.errors import RflowError


def free_port() -> int:
    return free_ports_from(1)


def free_ports_from(count: int) -> int:
    """The first of that many free ports in a row.

    They lie below those that the system hands out, so that no outgoing call takes one before its server is up.
    """
    for _ in range(100):
        first = random.randrange(20_000, 32_000)
        with suppress(RflowError), ExitStack() as held:
            for port in range(first, first + count):
                held.enter_context(bind("127.0.0.1", port))
            return first
    raise RflowError(f"there are no {count} free ports in a row")


def service_ports(host: str, first: int) -> dict[str, int]:
    """Four ports from `first` on, or any four for 0. Raises if one is taken."""
    first = first or free_ports_from(len(SERVICES))
    ports = {name: first + place for place, name in enumerate(SERVICES)}
    for port in ports.values():
        bind(host, port).close()
    return ports
