"""Named points at which a test can kill or freeze the process.

RFLOW_FAULT=send.after_signing:KILL raises that signal there, once. Without the variable, nothing happens.
"""

import os
import signal

_point, _, _signal = os.environ.get("RFLOW_FAULT", "").partition(":")


def reach(point: str) -> None:
    global _point
    if point == _point:
        _point = ""
        signal.raise_signal(signal.Signals[f"SIG{_signal or 'KILL'}"])
