"""The state machine: Hypothesis seeds a project and each of its moves, and a sequence plays them."""

import asyncio
import sys
from contextlib import AsyncExitStack
from random import Random

import uvloop
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.integration.model import moves
from tests.integration.model.sequence import Sequence
from tests.integration.model.services import drive
from tests.integration.model.stack import running_stack
from tests.integration.model.workflows import Drawing

_STEPS = 19
_THEMES_APART = 4  # each share starts elsewhere, so that short ones cover every theme between them
# Hypothesis favours small values, and mutates examples that it has tried. Each costs seconds here, so its draws only
# seed the dice, together with the sequence's number.
SEEDS = st.integers(0, 2**32)


class _Broken(BaseException):
    """Carries a failure past Hypothesis. It would play the sequence again, under new ids, and call it flaky."""


class Machine(RuleBasedStateMachine):
    def __init__(self, runner, stack, themes, share, finished):
        super().__init__()
        self._run = runner.run
        self._stack = stack
        self._themes = themes
        self._share = share
        self._finished = finished
        self._sequence = None

    @initialize(drawn=SEEDS)
    def begin(self, drawn):
        number = len(self._finished)
        self._theme = self._themes[(number - self._share * _THEMES_APART) % len(self._themes)]
        dice = Random(f"{self._share} {number} {drawn}")
        self._sequence = Sequence(self._stack, Drawing(dice, self._theme).project(), dice)
        self._play(self._sequence.begin())
        self._play(moves.make(self._sequence, "order"))

    @rule(drawn=SEEDS)
    def happen(self, drawn):
        dice = self._sequence.dice
        dice.seed(f"{dice.random()} {drawn}")
        self._play(moves.make(self._sequence, dice.choice(moves.names_for(self._sequence, self._theme))))

    def teardown(self):
        if self._sequence and sys.exception() is None:
            self._play(moves.finish(self._sequence))
            self._finished.append(len(self._sequence.facts.broadcast))

    def _play(self, part):
        try:
            self._run(part)
        except Exception as error:
            error.add_note("\n".join(self._sequence.story))
            raise _Broken from error


def play(database_url, folder, patch, *, themes, count, share):
    """How many payments each of that many sequences broadcast. Raises at the first broken promise."""
    finished = []
    exits = AsyncExitStack()
    # Shrinking would play hundreds of sequences more, and a story is short enough to read.
    chosen = settings(
        max_examples=count,
        stateful_step_count=_STEPS,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        stack = runner.run(exits.enter_async_context(running_stack(database_url, folder)))
        drive(stack, patch)
        try:
            factory = seed(share)(lambda: Machine(runner, stack, themes, share, finished))
            run_state_machine_as_test(factory, settings=chosen, _min_steps=_STEPS)
        except _Broken as broken:
            raise broken.__cause__ from None
        finally:
            runner.run(exits.aclose())
    return finished
