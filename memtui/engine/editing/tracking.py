"""Which files git shares with others, so that nothing private is taken into one."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memtui.engine.base.paths import is_absolute, real_path, relative_path
from memtui.engine.base.project import Project
from memtui.engine.git.contents import ignored
from memtui.engine.git.repository import Repository, find_repository
from memtui.engine.git.runner import GitError, run_git
from memtui.engine.sources.other_programs import is_personal_by_convention
from memtui.engine.sources.source import is_local


def is_personal(path: str) -> bool:
    """Whether a stored path is meant for this machine only."""
    return is_local(path) or is_personal_by_convention(path)


def is_in_git(project: Project, path: str) -> bool:
    """Whether the file has been added to a repository."""
    file = Path(real_path(project.absolute(path)))
    if repository := find_repository(file):
        with suppress(GitError):
            return bool(run_git(repository, "ls-files", paths=[repository.relative(file)]))
    return False


def tracked_among(project: Project, paths: Iterable[str]) -> set[str]:
    """The stored paths that git tracks or would offer to add.

    In a project without git, it may do so one day.
    """
    tracked: set[str] = set()
    by_repository: dict[Repository, dict[str, str]] = defaultdict(dict)
    for path in paths:
        if is_personal(path):
            continue
        file = project.absolute(path)
        if repository := find_repository(file):
            by_repository[repository][path] = relative_path(real_path(file), repository.top)
        elif not is_absolute(path):
            tracked.add(path)
    for repository, names in by_repository.items():
        left_out: set[str] = set()
        with suppress(GitError):
            left_out = ignored(repository, names.values(), even_if_tracked=False)
        # Two paths may have one name in git, through a link or on a disk that ignores case.
        tracked.update(path for path, name in names.items() if name not in left_out)
    return tracked
