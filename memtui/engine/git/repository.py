"""Find a repository and tell its state from a few small files, without starting a process."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memtui.engine.base.paths import decoded_names, real_path

IGNORE_FILE = ".gitignore"
_BRANCHES = "refs/heads/"
_MAX_SYMBOLIC_DEPTH = 5


class Head(NamedTuple):
    #: Empty when HEAD is detached, and where refs are kept in a reftable.
    branch: str
    #: Empty before the first commit, and where refs are kept in a reftable; `runner.head_commit`
    #: knows those.
    commit: str


@dataclass(frozen=True)
class Repository:
    """A checkout: the main one, a linked worktree or a submodule."""

    #: The top of the working tree. Git's paths start here, which may be above the project's root.
    top: Path
    #: Holds this checkout's HEAD and index.
    git_dir: Path
    #: Holds the objects and refs, which all worktrees share.
    common_dir: Path

    def relative(self, path: Path) -> str:
        """Git's name for an absolute path below `top`."""
        return path.relative_to(self.top).as_posix()

    def prefix(self, folder: Path) -> str:
        """What git's names for the files in a folder start with. Empty for `top`."""
        name = self.relative(folder)
        return "" if name == "." else f"{name}/"

    def head(self) -> Head:
        value = _read(self.git_dir / "HEAD")
        ref = value.removeprefix("ref: ")
        is_branch = ref.startswith(_BRANCHES) and ref != f"{_BRANCHES}.invalid"
        branch = ref.removeprefix(_BRANCHES) if is_branch else ""
        for _ in range(_MAX_SYMBOLIC_DEPTH):
            if value.startswith("ref: "):
                value = self._read_ref(value.removeprefix("ref: "))
        is_commit = len(value) in (40, 64) and not value.strip("0123456789abcdef")
        return Head(branch, value if is_commit else "")

    def shallow_commits(self) -> frozenset[str]:
        """The commits whose parents a shallow clone lacks, so that they seem to add every file."""
        return frozenset(_read(self.common_dir / "shallow").split())

    def fingerprint(self) -> str:
        """A value that differs after a commit, a checkout or a deeper fetch."""
        reftables = [folder / "reftable/tables.list" for folder in (self.git_dir, self.common_dir)]
        position = self.head().commit or ",".join(map(_stamp, reftables))
        return f"{position}:{self.ancestry_stamp()}"

    def ancestry_stamp(self) -> str:
        """Differs whenever old commits may have got other parents, by a fetch or a graft."""
        return "".join(_stamp(self.common_dir / name) for name in ("shallow", "refs/replace"))

    def partial_stamp(self) -> str:
        """Differs whenever a partial clone has fetched more. Empty for any other clone."""
        packs = self.common_dir / "objects/pack"
        return _stamp(packs) if any(packs.glob("*.promisor")) else ""

    def worktrees(self) -> list[Path]:
        """The top of every checkout that shares this history, the main one first."""
        tops = [self.common_dir.parent] if self.common_dir.name == ".git" else []
        links = (_follow(file) for file in sorted(self.common_dir.glob("worktrees/*/gitdir")))
        return tops + [link.parent for link in links if link]

    def _read_ref(self, ref: str) -> str:
        if not ref.startswith("refs/") or ".." in ref:
            return ""
        if loose := _read(self.common_dir / ref):
            return loose
        before, found, _ = (_read(self.common_dir / "packed-refs") + "\n").partition(f" {ref}\n")
        return before.rpartition("\n")[2] if found else ""


def find_repository(path: Path) -> Repository | None:
    """The innermost repository that holds an absolute path, which need not exist.

    Links are not resolved.
    """
    return next(filter(None, map(repository_at, (path, *path.parents))), None)


def repository_at(folder: Path) -> Repository | None:
    """The repository whose top is this very folder."""
    # Most folders end here, and making a `Path` costs more than asking.
    if not os.path.lexists(f"{folder}/.git"):
        return None
    marker = folder / ".git"
    git_dir = marker if os.path.isdir(marker) else _follow(marker)
    if git_dir is None or not os.path.isfile(git_dir / "HEAD"):
        return None
    return Repository(folder, git_dir, _follow(git_dir / "commondir") or git_dir)


def _follow(file: Path) -> Path | None:
    """The path in one of git's one-line files."""
    target = _read(file).removeprefix("gitdir: ")
    return Path(real_path(file.parent / target)) if target and "\0" not in target else None


def _read(file: Path) -> str:
    """A small file's text. Empty unless it is a regular file: a pipe would block for ever."""
    try:
        return decoded_names(file.read_bytes()).strip() if os.path.isfile(file) else ""
    except OSError:
        return ""


def _stamp(file: Path) -> str:
    try:
        status = os.stat(file)
    except OSError:
        return ""
    return f"{status.st_size}-{status.st_mtime_ns}"
