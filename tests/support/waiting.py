import asyncio
import inspect
import os
import time

PATIENCE = int(os.environ.get("RFLOW_TEST_PATIENCE", 60))


async def until(condition, what=None):
    """Polls until the condition gives something true, and returns that."""
    began = time.monotonic()
    while True:
        result = condition()
        if inspect.isawaitable(result):
            result = await result
        if result:
            return result
        waited = time.monotonic() - began
        if waited > PATIENCE:
            raise AssertionError(f"gave up waiting for {what or inspect.getsource(condition).strip()}")
        # Asking takes CPU from the services that are being waited for.
        await asyncio.sleep(min(0.03 + waited / 4, 0.25))
