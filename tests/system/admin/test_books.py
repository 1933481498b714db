"""The month-end guide and the runbook's restore, with their own commands."""

import re
import shlex
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from tests.compat.journal.dumps import load_journal
from tests.support.books import SERVICES, back_up, queued
from tests.support.carriers import paying
from tests.support.chain import ALICE
from tests.support.effort import only_in_soak

pytestmark = pytest.mark.usefixtures("forks")

DOCS = Path(__file__).parents[3] / "docs"


def commands_of(page, heading):
    section = (DOCS / page).read_text().partition(f"\n## {heading}")[2].partition("\n## ")[0]
    return re.findall(r"^   (rflow(?:ctl)? .*)", section, re.MULTILINE)


@only_in_soak
async def test_a_restore_and_a_month_end_work_as_they_are_written(rig, chain, postgres):
    async def follow(line, code=0, **names):
        if names:  # in one pass, since a real date may be one of the guide's
            line = re.sub("|".join(names), lambda found: names[found[0]], line)
        ended = await rig.command(*shlex.split(line))
        assert ended.returncode == code, ended
        return ended.stdout

    await rig.run(paying("hot"))
    early = await rig.trigger("job", amount=1)
    await rig.reaches(early, "completed")
    backup = back_up(rig, postgres)
    for amount in (2, 3):
        await rig.reaches(await rig.trigger(amount=amount), "completed")
    await rig.stop(*SERVICES)
    await rig.sql("DROP SCHEMA rflow CASCADE")
    await load_journal(rig.variables["DATABASE_URL"], backup)

    restored, plan, apply, paid, unpaid, forget = commands_of("runbook.md", "A signer froze by itself")
    await follow(restored)
    await rig.sql("UPDATE rflow.leases SET expires_at = now()")
    await rig.start(*SERVICES)
    assert "2 call(s) on the chain have no run" in await follow(plan, code=1)
    await follow(apply)
    again, another = await rig.trigger(amount=2), await rig.trigger(amount=3)
    await queued(rig, 2)
    await follow(paid, RUN=again)
    tx_hash = re.search(r"0x\w{64}", await follow(unpaid, RUN=another))[0]
    await follow(forget, TX_HASH=tx_hash)
    await rig.runs_in("completed", 3)
    assert chain.payments() == [(ALICE, 1), (ALICE, 2), (ALICE, 3), (ALICE, 3)]

    today = datetime.now(ZoneInfo("Europe/Berlin")).date()  # the guide's
    days = {
        "2026-12-01": str(today - timedelta(1)),
        "2026-12-31": str(today + timedelta(1)),
        "2026-12 ": f"{today} ",
    }
    reconcile, export, summary, balances = commands_of(
        "guides/close-the-month.md", "At the end of each month"
    )
    assert "The ledger agrees with the chain, in 4" in await follow(reconcile, **days)
    await follow(export, **days)
    assert len((rig.folder / "december.csv").read_text().splitlines()) == 1 + 8
    assert re.search(r"job .* DEMO +transfer +3 +0.000000000000000006", await follow(summary, **days))
    assert "DEMO" in await follow(balances, **days)
    chain.send_with_hot_key()
    assert "unknown_transaction" in await follow(reconcile, code=1, **days)
