import asyncio
import inspect
import os
import time

PATIENCE = int(os.environ.get("RFLOW_TEST_PATIENCE", 60))


async def until(condition, what=None):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while True:
        result = condition()
        if inspect.isawaitable(result):
            result = await result
        if result:
            return result
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what or inspect.getsource(condition).strip()}")
        await asyncio.sleep(0.03)
