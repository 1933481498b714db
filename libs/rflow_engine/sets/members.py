"""Reading address sets."""

from collections.abc import Awaitable, Callable, Collection, Iterable

from rflow_journal import address_sets
from rflow_journal.address_sets import Member, NewMember
from rflow_journal.base import Connection
from rflow_project.expressions import set_questions
from rflow_project.expressions.set_questions import IN_SET, Answers, Question
from rflow_project.expressions.templates import Scope
from rflow_project.models.project import Project

# Gives what the sets have for these questions, with the derived addresses that were removed.
Finder = Callable[[Collection[Question]], Awaitable[dict[Question, Member]]]


async def find(db: Connection, questions: Collection[Question]) -> dict[Question, Member]:
    by_set: dict[str, list[str]] = {}
    for name, address in questions:
        by_set.setdefault(name, []).append(address)
    return {
        Question(name, address): member
        for name, addresses in by_set.items()
        for address, member in (await address_sets.by_address(db, name, addresses)).items()
    }


def is_held(member: NewMember) -> bool:
    """Whether it was skipped after a restore, so that nobody knows whose it is."""
    return member.index is not None and member.key is None


async def with_answers(
    finder: Finder, project: Project, tests: Collection[str], scopes: Iterable[Scope]
) -> dict[str, Answers]:
    """What to add to each of these scopes, so that the texts can call `in_set`."""
    if not tests:
        return {}
    asked = {question for scope in scopes for question in set_questions.questions_of(tests, scope)}
    found = await finder([question for question in asked if question.set_name in project.address_sets])
    members = {question for question, member in found.items() if not member.is_removed}
    return {IN_SET: Answers(project.address_sets, asked, members)}
