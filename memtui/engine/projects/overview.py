"""Each project's size, and what waits for review there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Literal

from memtui.engine.base.cache import cached
from memtui.engine.base.errors import EXPECTED_ERRORS, InvalidInput
from memtui.engine.base.formatting import counted
from memtui.engine.base.project import Project
from memtui.engine.library import Library
from memtui.engine.projects.everywhere import Fault, Skipped
from memtui.engine.projects.known import KnownProject, enrol, known, offers, project_names
from memtui.engine.sources.other_programs import stores_named_after
from memtui.engine.sources.program import INDEX_FILE
from memtui.engine.upkeep.sources import Sources

#: `offered`: Claude Code has memories for it, and memtui has not been used there.
ProjectState = Literal["ready", "offered"] | Fault

# Past this many memories, finding what to clean up takes too long for a list.
_COUNT_UP_TO = 2000


@dataclass
class ProjectSummary:
    root: Path
    name: str
    state: ProjectState
    memories: int = 0
    #: Cleanup's findings, and the changes that others made. None where they were not counted.
    cleanup: int | None = None
    changes: int | None = None
    is_current: bool = False
    worktrees: tuple[Path, ...] = ()
    #: Why it cannot be read.
    problem: str = ""

    @property
    def description(self) -> str:
        if self.problem:
            return self.state
        facts = [counted(self.memories, "memory")]
        if self.state == "offered":
            facts[0] += " in Claude Code"
        if self.cleanup:
            facts.append(f"{self.cleanup:,} to clean up")
        if self.changes:
            facts.append(counted(self.changes, "change"))
        return " · ".join(facts)

    def to_json(self) -> dict[str, Any]:
        return {
            "root": str(self.root),
            "name": self.name,
            "state": self.state,
            "memories": self.memories,
            "cleanup": self.cleanup,
            "changes": self.changes,
            "problem": self.problem,
            "current": self.is_current,
            "worktrees": [str(root) for root in self.worktrees],
        }


def list_projects(root: str | Path | None = None, *, review: bool = True) -> list[ProjectSummary]:
    """List the known projects, the current one first, then those on offer.

    Without `review` they are as last indexed, and what waits for review is not counted.
    """
    current = Project.find(root).root
    enrol(current)
    projects = known(current)
    offered = offers(projects)
    names = project_names(
        [*(project.root for project in projects), *(offer.root for offer in offered)]
    )
    summaries = [_summarise(project, names[project.root]) for project in projects]
    for offer in offered:
        notes = sum(file.name != INDEX_FILE for file in offer.folder.rglob("*.md"))
        summaries.append(ProjectSummary(offer.root, names[offer.root], "offered", notes or 1))
    for summary in summaries:
        summary.is_current = summary.root == current
        if review:
            count_waiting(summary)
    return summaries


def add_project(folder: str | Path) -> ProjectSummary:
    """Put a project on the list. Claude Code's memories for it become a source of it."""
    root = Project.find(folder).root
    with Library.open(root) as library:
        for memories in stores_named_after(root):
            Sources(library).add(memories)
        if not library.index.count():
            raise InvalidInput(
                f"{root} has no memories, so it was not added. `memtui sources` there shows why."
            )
        return ProjectSummary(root, root.name, "ready", library.index.count())


def count_waiting(summary: ProjectSummary) -> None:
    """Catch up with the project's files, and fill in what waits for review."""
    if summary.state == "ready":
        with _visiting(summary), Library.visit(summary.root) as library:
            if library.index.is_behind():
                library.refresh()
            summary.memories = library.index.count()
            summary.changes = library.changes.count()
            if summary.memories <= _COUNT_UP_TO:
                summary.cleanup = _count_findings(library)


def _count_findings(library: Library) -> int:
    def count() -> int:
        return library.cleanup.propose(check=False).count()

    drifted = len(library.checks.drifted())
    # Proposals depend on the day too, since memories expire.
    version = f"{library.store.folder} {library.index.version()} {drifted} {date.today()}"
    return int(cached("cleanup", library.root, version, count))


def _summarise(project: KnownProject, name: str) -> ProjectSummary:
    summary = ProjectSummary(
        project.root, name, "ready", worktrees=tuple(filter(os.path.isdir, project.worktrees))
    )
    with _visiting(summary), Library.visit(project.root) as library:
        summary.memories = library.index.count()
    return summary


@contextmanager
def _visiting(summary: ProjectSummary) -> Iterator[None]:
    try:
        yield
    except EXPECTED_ERRORS as error:
        skipped = Skipped.because(summary.root, error)
        summary.state = skipped.state
        summary.problem = skipped.reason
