"""Says in `status` and `doctor` when a function that the file calls cannot be reached."""

from rflow_executor.effects import functions
from rflow_executor.effects.functions import ReplyLost
from rflow_executor.effects.live import Effects
from rflow_project.models.project import Project
from rflow_runtime.service import Service
from rflow_values.errors import RflowError, suggest
from rflow_values.function_calls import LIST_PATH

_EVERY = 5
_DEADLINE = 5


class FunctionsWatch:
    def __init__(self, service: Service, effects: Effects) -> None:
        self._service = service
        self._effects = effects
        self._loop = service.loops.start("functions", self._look, every=_EVERY)

    def look_now(self) -> None:
        self._loop.nudge()

    async def _look(self) -> None:
        self._service.loops.report_all("function", await self._problems(self._service.revision.project))

    async def _problems(self, project: Project) -> list[RflowError]:
        called = {
            name: workflow_name
            for workflow_name, workflow in project.workflows.items()
            for action in workflow.actions
            if (name := action.called_function)
        }
        if not called or project.functions is None:
            return []
        effects = self._effects
        try:
            known = await functions.post(effects.http, effects.variables, project, LIST_PATH, {}, _DEADLINE)
        except RflowError as error:
            return [error]
        except (ReplyLost, TimeoutError) as error:
            return [RflowError(f"`rflow functions` does not answer: {str(error) or 'no answer in time'}")]
        module = project.functions.module
        return [
            RflowError(f"{workflow} calls the function {name}, which {module} lacks. {suggest(name, known)}")
            for name, workflow in called.items()
            if name not in known
        ]
