"""Has Postgres record every change of a run's status, to be judged against the documented ones."""

PARKED = {"waiting_tx", "waiting_event", "waiting_delay", "waiting_approval"}
IMPOSED = {"cancelled", "superseded", "orphaned"}
LEGAL = {
    "queued": {"running", "skipped", "failed", "dead_letter", *IMPOSED},
    "running": {"queued", "rolling_back", "completed", "failed", "dead_letter", *PARKED, *IMPOSED},
    **{status: {"running", *IMPOSED} for status in PARKED},
    "waiting_event": {"running", "failed", *IMPOSED},
    "failed": {"queued", "rolling_back"},
    "dead_letter": {"queued", "rolling_back"},
    **{status: {"rolling_back"} for status in ("completed", "cancelled", "rollback_failed")},
    "rolling_back": {"rolled_back", "rollback_failed", "dead_letter", "cancelled"},
}


async def record_transitions(rig):
    await rig.sql("CREATE TABLE public.transitions (before text, after text)")
    await rig.sql("""
        CREATE FUNCTION public.note() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN INSERT INTO public.transitions VALUES (OLD.status, NEW.status); RETURN NULL; END $$
    """)
    await rig.sql("""
        CREATE TRIGGER note AFTER UPDATE ON rflow.workflow_runs
        FOR EACH ROW WHEN (OLD.status <> NEW.status) EXECUTE FUNCTION public.note()
    """)


async def illegal_transitions(rig):
    seen = await rig.sql("SELECT DISTINCT before, after FROM public.transitions")
    assert seen
    return [(before, after) for before, after in seen if after not in LEGAL.get(before, ())]
