"""Has Postgres record every change of a run's status, to be judged against the journal's table of moves."""

from rflow_journal import moves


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


async def illegal_transitions(rig, causes=(moves.Cause.WORK, moves.Cause.OPERATOR)):
    seen = await rig.sql("SELECT DISTINCT before, after FROM public.transitions")
    assert seen
    legal = moves.pairs(move for move in moves.RUN_MOVES if move.cause in causes)
    return [(before, after) for before, after in seen if (before, after) not in legal]
