"""Find the instruction files that have no fixed place: those in subfolders, and imported ones.

This runs before every command, so the answers are cached, and checked with one `stat` each.
"""

import os
import time
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from memtui.engine.base import platform
from memtui.engine.base.cache import read_cached, write_cached
from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.paths import expand_home, is_absolute, join_path, real_path
from memtui.engine.base.project import Project
from memtui.engine.base.text_files import decode, read_bytes
from memtui.engine.git.repository import IGNORE_FILE, Repository, find_repository
from memtui.engine.sources.folders import OTHERS_CODE, PASSED_OVER
from memtui.engine.sources.globs import MARKDOWN
from memtui.engine.sources.other_programs import LINK_FORMS, is_loaded_by_agents

_MAX_FILES = 1000
_MAX_FOLDERS = 500
_MAX_BYTES = 1_000_000
_GIT_SECONDS = 5.0
# Longer than a tick of the file system's clock.
_RACY_NANOSECONDS = 50_000_000
#: The stamp of what is not there.
_MISSING = -1


class _Committed(TypedDict):
    #: The repository's fingerprint.
    state: str
    #: The commit that has these files. Empty if that is not known.
    head: str
    files: list[str]


class _NestedSearch(TypedDict):
    files: list[str]
    #: For each folder that was listed: its stamp then, and what `_glance` gave.
    folders: dict[str, tuple[int, list[str]]]
    #: The stamp of each file of ignore rules that decided which folders were listed.
    ignore_files: dict[str, int]


class _Imports(TypedDict):
    imported: list[str]
    #: The files in the project that the instruction files are links to.
    linked: list[str]
    #: The stamp of every path that these depend on.
    stamps: dict[str, int]


def nested_instruction_files(root: Path) -> list[str]:
    """The instruction files in subfolders: all committed ones, and any in the shallowest ones."""
    if Path(real_path(expand_home("~"))).is_relative_to(root):
        return []  # its subfolders are other projects
    repository = find_repository(root)
    committed = _committed(root, repository)["files"] if repository else []
    version = str(repository.git_dir) if repository else "no git"
    earlier: _NestedSearch | None = read_cached("nested-instructions", root, version)
    survey = _confirmed(root, earlier) if earlier else None
    if survey is None:
        survey = _survey(root, repository)
    if survey is not earlier:
        write_cached("nested-instructions", root, version, survey)
    return sorted({*committed, *survey["files"]})[:_MAX_FILES]


def loaded_with(project: Project, instruction_files: list[str]) -> tuple[list[str], list[str]]:
    """The files that these import, and those that they are links to."""
    if not instruction_files:
        return [], []
    root = project.root
    version = "\n".join(instruction_files)
    found: _Imports | None = read_cached("imports", root, version)
    if not found or _any_changed(root, found["stamps"]):
        stamps: dict[str, int] = {}
        imported = imported_files(project, instruction_files, stamps)
        real = (project.relative(real_path(root / path)) for path in instruction_files)
        linked = set(real).difference(instruction_files)
        found = {"imported": sorted(imported), "linked": sorted(linked), "stamps": stamps}
        write_cached("imports", root, version, found)
    return found["imported"], found["linked"]


def imported_files(
    project: Project, files: Iterable[str], stamps: dict[str, int] | None = None
) -> set[str]:
    """The Markdown files in the project that these import, at any depth.

    One that is missing is among them, so that it can be brought back. `stamps` is filled with those
    of the files that were read.
    """
    known = set(files)
    pending = deque(sorted(known))
    found: set[str] = set()
    while pending and len(found) < _MAX_FILES:
        path = pending.popleft()
        if stamps is not None:
            stamps[path] = _settled_stamp(project.root, path)
        with suppress(UnreadableFile):
            new = imports_in(project, path, read_bytes(project.root / path, _MAX_BYTES)) - known
            known |= new
            found |= new
            pending += sorted(new)
    return found


def imports_in(project: Project, path: str, data: bytes) -> set[str]:
    """The Markdown files in the project that an instruction file with this content imports."""
    narrow = data.replace(b"\0", b"")  # as UTF-16 has them
    if not any(form.clue.encode() in narrow for form in LINK_FORMS.values() if form.imports):
        return set()
    from memtui.engine.sources.documents import read_document  # a search has no time for it
    from memtui.engine.sources.links import all_links

    targets = set()
    for link in all_links(read_document(decode(data).text)):
        form = LINK_FORMS.get(link.form)
        if form and form.imports and link.target.isprintable():
            target = expand_home(link.target)
            places = [join_path(folder, target) for folder in form.folders(path)]
            present = (place for place in places if os.path.exists(project.root / place))
            targets.add(project.relative(next(present, places[-1])))
    markdown = (target for target in targets if target.lower().endswith(MARKDOWN))
    return {target for target in markdown if _may_be_read(target)}


def _survey(root: Path, repository: Repository | None) -> _NestedSearch:
    """List the shallowest folders that git does not ignore, one depth after another."""
    files = []
    folders: dict[str, tuple[int, list[str]]] = {}
    above = _rules_above(root, repository) if repository else []
    ignore_files = {path: _settled_stamp(root, path) for path in above}
    level = [""]
    while level:
        paths = []
        for folder in level:
            folders[folder] = (_settled_stamp(root, folder), _glance(root, folder))
            paths += [folder + name for name in folders[folder][1]]
        files += [path for path in paths if path.endswith(MARKDOWN)]
        room = _MAX_FOLDERS - len(folders)
        subfolders = [path for path in paths if path.endswith("/")] if room else []
        if repository and subfolders:
            for path in (folder + IGNORE_FILE for folder in subfolders):
                if _stamp(root, path) != _MISSING:
                    ignore_files[path] = _settled_stamp(root, path)
            subfolders = _not_ignored(root, repository, subfolders)
        level = subfolders[:room]
    return {"files": sorted(files)[:_MAX_FILES], "folders": folders, "ignore_files": ignore_files}


def _confirmed(root: Path, survey: _NestedSearch) -> _NestedSearch | None:
    """The survey with today's stamps, or None if it no longer holds.

    Most changes to a folder concern other files, and must not cost a call of git.
    """
    if _any_changed(root, survey["ignore_files"]):
        return None
    renewed = {}
    for folder, (stamp, names) in survey["folders"].items():
        if _stamp(root, folder) != stamp:
            renewed[folder] = (_settled_stamp(root, folder), names)
            if _glance(root, folder) != names:
                return None
    return {**survey, "folders": survey["folders"] | renewed} if renewed else survey


def _any_changed(root: Path, stamps: Mapping[str, int]) -> bool:
    return any(_stamp(root, path) != stamp for path, stamp in stamps.items())


def _stamp(root: Path, path: str) -> int:
    """When a file or folder last changed. Unlike its mtime, no program can set this."""
    try:
        return platform.stat(join_path(root, path)).st_ctime_ns
    except OSError:
        return _MISSING


def _settled_stamp(root: Path, path: str) -> int:
    """A stamp to keep. It is 0 after a change so recent that the next may get the same one."""
    stamp = _stamp(root, path)
    return stamp if time.time_ns() - stamp > _RACY_NANOSECONDS else 0


def _glance(root: Path, folder: str) -> list[str]:
    """A folder's instruction files, its `.gitignore`, and its subfolders with a slash.

    Another checkout has none for this project.
    """
    names = []
    with suppress(OSError), os.scandir(f"{root}/{folder}") as entries:
        for entry in entries:
            if folder and entry.name == ".git":
                return []
            if not entry.is_dir(follow_symlinks=False):
                if entry.name == IGNORE_FILE or _is_nested(folder + entry.name):
                    names.append(entry.name)
            elif entry.name not in PASSED_OVER and entry.name not in OTHERS_CODE:
                names.append(f"{entry.name}/")
    return sorted(names)


def _may_be_read(path: str) -> bool:
    return not is_absolute(path) and PASSED_OVER.isdisjoint(path.split("/"))


def _is_nested(path: str) -> bool:
    """Whether a path is an instruction file below the root.

    Those of the root have sources of their own, which the user can turn off.
    """
    below_top = path.partition("/")[2]
    return path.endswith(MARKDOWN) and is_loaded_by_agents(below_top) and _may_be_read(path)


def _committed(root: Path, repository: Repository) -> _Committed:
    state = repository.fingerprint()
    found: _Committed | None = read_cached("committed", root, "")
    if found and found["state"] == state:
        return found
    head = repository.head().commit
    if found and found["head"] and head and not _differ(repository, found["head"], head):
        found["state"], found["head"] = state, head
    else:
        found = _ask_committed(root, repository, state, head)
    write_cached("committed", root, "", found)
    return found


def _differ(repository: Repository, old: str, new: str) -> bool:
    """Whether two commits may differ in their instruction files. Few do."""
    from memtui.engine.git.log import read_differences  # it imports subprocess
    from memtui.engine.git.runner import GitError

    try:
        [changes] = read_differences(repository, [(old, new)], [])
    except (GitError, ValueError):  # the old one may be gone
        return True
    come_or_go = (change.path for change in changes if not (change.old and change.new))
    return any(map(is_loaded_by_agents, come_or_go))


def _ask_committed(root: Path, repository: Repository, state: str, head: str) -> _Committed:
    from memtui.engine.git.contents import committed_blobs
    from memtui.engine.git.runner import GitError

    prefix = repository.prefix(root)
    blobs: dict[str, str] = {}
    with suppress(GitError):
        places = [prefix] if prefix else []
        blobs = committed_blobs(repository, head or "HEAD", places, _GIT_SECONDS)
    markdown = (path.removeprefix(prefix) for path in blobs if path.endswith(MARKDOWN))
    files = list(filter(_is_nested, markdown))
    return _Committed(state=state, head=head if blobs else "", files=files)


def _rules_above(root: Path, repository: Repository) -> list[str]:
    """The files whose ignore rules hold in the whole project."""
    from memtui.engine.git.contents import exclude_files
    from memtui.engine.git.runner import GitError

    depth = repository.prefix(root).count("/")
    files = ["../" * steps + IGNORE_FILE for steps in range(depth + 1)]
    with suppress(GitError):
        files += [file.as_posix() for file in exclude_files(repository)]
    return files


def _not_ignored(root: Path, repository: Repository, folders: list[str]) -> list[str]:
    """Those of the folders that no ignore rule covers, or in which git tracks a file."""
    from memtui.engine.git.contents import ignored
    from memtui.engine.git.runner import GitError

    prefix = repository.prefix(root)
    left_out: set[str] = set()
    with suppress(GitError):
        # Git goes through its whole index for each path, so the rules alone are asked first.
        covered = ignored(repository, [prefix + folder for folder in folders])
        left_out = ignored(repository, covered, even_if_tracked=False)
    return [folder for folder in folders if prefix + folder not in left_out]
