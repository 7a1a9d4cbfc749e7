"""The instruction files in a project's subfolders.

Walking the whole project before every command would be too slow, so they are taken from git's last commit.
"""

from functools import lru_cache
from pathlib import Path

from memtui.engine.base.cache import cached
from memtui.engine.git.repository import Repository, find_repository
from memtui.engine.sources.globs import SUFFIXES
from memtui.engine.sources.other_programs import is_loaded_by_agents

_MAX_FILES = 1000
_GIT_SECONDS = 5.0


def committed_instruction_files(root: Path) -> tuple[str, ...]:
    """From the root. Git is asked once for each commit that is checked out."""
    repository = find_repository(root)
    return _remembered(root, repository, repository.fingerprint()) if repository else ()


@lru_cache(maxsize=32)
def _remembered(root: Path, repository: Repository, fingerprint: str) -> tuple[str, ...]:
    return tuple(cached("instructions", root, fingerprint, lambda: _ask_git(root, repository)))


def _ask_git(root: Path, repository: Repository) -> list[str]:
    from memtui.engine.git.runner import GitError, run_git, split_nul  # it imports subprocess

    folder = repository.relative(root)
    try:
        tree = f"HEAD:{folder}" if folder != "." else "HEAD"
        paths = split_nul(run_git(repository, "ls-tree", "-r", "-z", "--name-only", tree, timeout=_GIT_SECONDS))
    except GitError:
        return []
    markdown = (path for path in paths if path.endswith(SUFFIXES) and not path.startswith("/"))
    # Those of the root have sources of their own, which the user can turn off.
    return [path for path in markdown if is_loaded_by_agents(path.partition("/")[2])][:_MAX_FILES]
