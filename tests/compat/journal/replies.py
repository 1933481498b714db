"""What the API shows of a journal's rows."""

_LISTS = ("audit?kind=read", "audit?kind=change", "sends?", "approvals?all=true", "waits?")
# Sentences that are composed anew for each reply, and so may be reworded.
_PROSE = ("waiting_for",)


async def read_replies(rig):
    """Each row as the API shows it, by its name. Reading adds audit rows, so those are read first."""
    replies = {}
    for path in _LISTS:
        page = await _get(rig, f"{path}&limit=1000")
        assert page["next"] is None
        replies |= {
            f"{path.partition('?')[0]} {row.get('id') or row['run_id']}": row for row in page["items"]
        }
    paths = await rig.sql("""
        SELECT 'runs/' || id FROM rflow.workflow_runs
        UNION SELECT 'runs/' || run_id || '/rollback-log' FROM rflow.rollbacks ORDER BY 1
    """)
    return replies | {path: await _get(rig, path) for (path,) in paths}


async def _get(rig, path):
    return (await rig.api.get(path)).raise_for_status().json()


def differences(released, today, path=""):
    """A sentence for each value that is not shown as it was. Fields that have been added give none."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            if key not in today:
                yield f"{path}.{key} is gone"
            elif not (key in _PROSE and value and today[key]):
                yield from differences(value, today[key], f"{path}.{key}")
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for index, pair in enumerate(zip(released, today, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif released != today or type(released) is not type(today):
        yield f"{path} was {released!r}, and is {today!r}"
