"""Opening a port."""

import os
import socket

from rflow_values.errors import RflowError


def bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number).lower() if number > 0 else error
        raise RflowError(
            f"cannot listen on {host}:{port}: {cause}. Choose another with --host or --port."
        ) from None
    # Its connections inherit this. Without it, a reply's body waits 40 ms for the ACK of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
