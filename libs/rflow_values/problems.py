"""What is wrong with a project file, and where."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rflow_values.errors import BadValue, RflowError

Location = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    location: Location
    message: str
    is_warning: bool = False
    line: int | None = None  # None leaves it to be looked up from the location
    key: str | None = None  # the key at this location that the problem is about

    def describe(self, file: str, line: int) -> str:
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.location)
        parts = (f"{file}:{line}", "warning" if self.is_warning else "", path.removeprefix("."), self.message)
        return ": ".join(part for part in parts if part)


@dataclass
class Report:
    problems: list[Problem] = field(default_factory=list)

    def error(self, location: Location, message: str, line: int | None = None) -> None:
        self.problems.append(Problem(location, message, line=line))

    def warn(self, location: Location, message: str) -> None:
        self.problems.append(Problem(location, message, is_warning=True))

    def has_error_at(self, location: Location) -> bool:
        """Whether this value is already known to be wrong. A bare item and a list of one are one place."""
        place = [part for part in location if part != 0]
        return any(
            [part for part in problem.location if part != 0] == place
            for problem in self.problems
            if not (problem.is_warning or problem.line or problem.key)
        )

    @contextmanager
    def at(self, *location: str | int) -> Iterator[None]:
        """Reports a BadValue from the block, and goes on after it."""
        try:
            yield
        except BadValue as error:
            if not self.has_error_at(location):
                self.error(location, str(error))


class InvalidProject(RflowError):
    pass
