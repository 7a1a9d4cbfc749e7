"""Warnings that stand in a memory's text, under the line that they are about."""

from typing import NamedTuple

from memtui.engine import Library, Memory


class Annotation(NamedTuple):
    #: Counted from 0.
    line: int
    #: The words on that line that it is about, if any.
    quoted: str
    text: str


def annotations_of(library: Library, memory: Memory) -> tuple[Annotation, ...]:
    """From what the last check has cached."""
    found = [
        Annotation(problem.line - 1, problem.cited, "! " + problem.phrase.replace("`", ""))
        for problem in library.checks.problems([memory.id])
    ]
    if notice := library.checks.supersession(memory.id):
        successor = f" by “{notice.successor.title}”" if notice.successor else ""
        found.append(Annotation(notice.line - 1, "", f"» Superseded{successor}"))
    return tuple(found)
