import asyncio

import pytest

from rflow_chain.errors import MissingHistory
from rflow_chain.logs import Page
from rflow_indexer.triggers.old_pages import OldPages


async def test_a_failure_stands_while_the_next_try_is_on_its_way_and_ends_with_its_page(monkeypatch):
    monkeypatch.setattr("rflow_indexer.triggers.old_pages._IN_A_TICK", 0.001)
    pages = OldPages()
    answers = asyncio.Queue()

    async def read():
        if (answer := await answers.get()) is None:
            raise MissingHistory("main", 1)
        return answer

    assert await pages.get("key", read) is None
    answers.put_nowait(None)
    for _ in range(3):
        with pytest.raises(MissingHistory):
            await pages.get("key", read)
    answers.put_nowait(Page(9, []))
    assert await pages.get("key", read) == Page(9, [])
    assert await pages.get("key", read) is None
