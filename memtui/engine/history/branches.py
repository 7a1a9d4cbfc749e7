"""Tell whether an operation that was made on another git branch has reached this one."""

from memtui.engine.base.paths import StoredPath, is_absolute
from memtui.engine.base.project import Project
from memtui.engine.git.repository import find_repository
from memtui.engine.git.runner import GitError, run_git, split_nul
from memtui.engine.sources.active_folder import git_branch
from memtui.engine.sources.source import is_local

# They go on git's command line, which on Windows holds 32,000 characters. The files of one
# operation travel between branches together.
_MAX_PATHS = 100


def other_branch(project: Project, branch: str) -> str:
    """`branch`, if it is not the one that is checked out now. Else nothing."""
    return branch if git_branch(project) not in ("", branch) else ""


def is_branched(path: str) -> bool:
    """Whether a file can differ between branches: it is neither private nor outside the project."""
    return not is_local(path) and not is_absolute(path)


def only_on_branch(project: Project, branch: str, paths: list[StoredPath]) -> bool:
    """Whether one of these files is in that branch's history, and was never in this one's."""
    repository = find_repository(project.root)
    if repository is None or not paths:
        return False
    names = [repository.relative(project.absolute(path)) for path in paths[:_MAX_PATHS]]
    options = (
        "--format=",
        "--name-only",
        "-z",
        "--full-history",
        "--no-renames",
        "--end-of-options",
    )
    try:
        there = split_nul(run_git(repository, "log", *options, branch, paths=names))
        here = split_nul(run_git(repository, "log", *options, "HEAD", paths=names))
    except GitError:  # the branch may have been merged and deleted
        return False
    return bool(set(there) - set(here) - {""})
