"""What the console says must be what has happened."""


async def check_at_end(sequence, audit):
    listed = await sequence.get("lineages", limit=1000)
    rows = {row["run_id"]: row for row in listed["items"]}
    assert listed["total"] == len(rows) == len({row["id"] for row in rows.values()})
    for subject, lineage in sequence.decisions.lineages.items():
        row = rows[lineage.run["id"]]
        made, unknown = (
            row["counts"].get(each, 0) + row["undo_counts"].get(each, 0) for each in ("made", "unknown")
        )
        paid = sequence.facts.payments(subject)
        assert made <= len(paid) <= made + unknown, (
            f"{subject} has made {len(paid)} payments, and is shown as {row}"
        )
        assert bool(row["flags"]) == await sequence.is_flagged(lineage)
        if row["status"] == "rolled_back":
            tags = [each.payment.tag for each in paid]
            standing = {tag.job for tag in tags if not tag.undo} - {tag.job for tag in tags if tag.undo}
            for step, _ in standing:
                is_excused = sequence.project.steps[step].compensate is not None or row["flags"]
                assert is_excused, f"{subject} is shown as rolled back, and nothing could undo step {step}"
    approvals = (await sequence.get("approvals", all=True, limit=1000, items=0))["items"]
    timed_out = {each["id"] for each in approvals if each["status"] == "expired" and not each["decided_by"]}
    assert sorted(row["target"] for row in audit if row["action"] == "approvals.time_out") == sorted(
        timed_out
    )
