"""Waiting for the circuit breaker, and moving its clock."""

from tests.support.waiting import until


async def breaker_is(rig, state):
    await until(
        lambda: rig.value("SELECT circuit_state = :state FROM rflow.workflows", state=state),
        f"the breaker to be {state}",
    )


async def time_out_breaker(rig):
    await rig.sql("UPDATE rflow.workflows SET circuit_opened_at = circuit_opened_at - interval '1 hour'")
