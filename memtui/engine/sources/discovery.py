"""List the memory files as they are on disk now."""

import os
import stat
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from memtui.engine.base import platform
from memtui.engine.base.formatting import displayable
from memtui.engine.base.memory import INSTRUCTIONS, LOADED_BY_AGENTS, SKILLS
from memtui.engine.base.paths import as_on_disk, is_absolute, join_path, real_path
from memtui.engine.base.project import Project
from memtui.engine.config.settings import Settings
from memtui.engine.sources.folders import own_folders
from memtui.engine.sources.project_sources import find_sources, is_in_other_checkout
from memtui.engine.sources.source import SUFFIXES, Source, holder_of, locate
from memtui.engine.sources.user_notes import user_notes_folder


class FoundFile(NamedTuple):
    source: Source
    #: Differs whenever the file may have changed.
    stamp: str
    mtime: float
    ctime: float
    is_link: bool

    @property
    def size(self) -> int:
        return size_in(self.stamp)


@dataclass
class Listing:
    """What a look at the sources found."""

    files: dict[str, FoundFile] = field(default_factory=dict)
    #: Folders that could not be listed. What was indexed below them is not treated as deleted.
    unreachable: list[str] = field(default_factory=list)
    #: Why each path was passed over.
    skipped: dict[str, str] = field(default_factory=dict)
    #: The same for links to shared instruction files or skills, which are no cause for a warning.
    shared: dict[str, str] = field(default_factory=dict)
    #: The other paths that lead to a listed file, each with the path under which it is listed.
    links: dict[str, str] = field(default_factory=dict)
    #: The absolute paths that all this rests on, each with whether something was there.
    looked_at: dict[str, bool] = field(default_factory=dict)


def stamp_of(status: os.stat_result, source_name: str) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{source_name}"


def size_in(stamp: str) -> int:
    """The size of the file that has a stamp. An empty stamp gives 0."""
    size = stamp.partition(":")[0]
    return int(size) if size.isdecimal() else 0


def list_files(
    project: Project, sources: list[Source], paths: Iterable[str] | None = None
) -> Listing:
    """All memory files, or those among `paths`. One that several paths lead to is listed once."""
    if paths is not None:
        return _list_some(project, sources, set(paths))
    return _Walker(project, sources).list_all(sources)


def list_without_skills(
    project: Project, sources: list[Source], check_time: Callable[[], None] | None
) -> Listing:
    """The files that a hook or a search needs.

    `check_time` is called before each folder, and may raise.

    Neither gives skills, which can be most of the files, so their folders count as unreachable.
    """
    skills = tuple(f"{source.base}/" for source in sources if source.kind == SKILLS)
    walker = _Walker(project, sources, check_time)
    listing = walker.list_all([source for source in sources if source.kind != SKILLS])
    listing.unreachable += skills
    for path in [path for path in listing.files if path.startswith(skills)]:
        holder = holder_of(sources, path)
        if holder and holder.kind == SKILLS:  # a wider source has found it
            del listing.files[path]
    return listing


def shared_instructions(project: Project, sources: list[Source]) -> dict[str, str]:
    """The links to instruction files that are passed over with no warning, each with the reason."""
    instructions = [source for source in sources if source.name == INSTRUCTIONS]
    return _Walker(project, sources).list_all(instructions).shared


def _list_some(project: Project, sources: list[Source], paths: set[str]) -> Listing:
    walker = _Walker(project, sources)
    for path in paths:
        holder = holder_of(sources, path)
        if holder is None or is_in_other_checkout(project, holder, path):
            continue
        if (
            stays_inside(project, sources, project.absolute(path))
            and as_listed(project, sources, path) == path
        ):
            walker.add(holder, path, str(project.absolute(path)))
    listing = walker.listing
    files = (project.absolute(path).as_posix() for path in listing.files)
    if walker.has_hard_links or any(real_path(file) != file for file in files):
        # Only a look at all paths tells which one is listed.
        listing.links = list_files(project, sources).links
        listing.files = {
            path: file for path, file in listing.files.items() if path not in listing.links
        }
    return listing


def as_listed(project: Project, sources: list[Source], path: str) -> str:
    """A stored path as a listing of its source would spell it, on a disk that ignores case."""
    inside = (source.below(path) for source in sources if not source.files)
    below = min(filter(None, inside), key=len, default="")
    base = path.removesuffix(below)
    return base + as_on_disk(below, project.absolute(base))


def stays_inside(project: Project, sources: list[Source], path: Path) -> bool:
    """Whether a path, with every link followed, is in the project or a source that the
    user added.
    """
    real = f"{real_path(path)}/"
    is_own = any(real.startswith(f"{own}/") for own in own_folders(project.root))
    # On macOS and Windows, one folder holds both memtui's own data and the user's notes.
    if is_own and not real.startswith(f"{user_notes_folder()}/"):
        return False
    outside = (real_path(source.base) for source in sources if is_absolute(source.base))
    homes = (home.rstrip("/") for home in (project.root.as_posix(), *outside))
    return any(real.startswith(f"{home}/") and "/.git/" not in real[len(home) :] for home in homes)


def is_memory_file(project: Project, settings: Settings, path: str) -> bool:
    """Whether a stored path may be read.

    A row of the index is no proof: it may be a stranger's, or out of date.
    """
    real = real_path(join_path(project.root, path))
    if not real.lower().endswith(SUFFIXES) or ".." in path.split("/"):
        return False
    # The common case, without listing the sources.
    if real.startswith(f"{project.root.as_posix()}/") and "/.git/" not in real:
        return True
    return stays_inside(project, find_sources(project, settings), Path(real))


class _Walker:
    def __init__(
        self, project: Project, sources: list[Source], check_time: Callable[[], None] | None = None
    ) -> None:
        self.check_time = check_time
        self.project = project
        self.sources = sources
        self.listing = Listing()
        #: The paths of each file that was found, by device and inode.
        self.paths: dict[tuple[int, int], list[str]] = {}
        self.has_hard_links = False
        self._plain = {"": True}

    def list_all(self, sources: list[Source]) -> Listing:
        walked = (source for source in sources if not source.files)
        for _base, sharing in groupby(walked, lambda source: source.base):
            self.walk(list(sharing))
        for source in sources:
            if source.files:
                self.look_up(source)
        self.list_each_file_once()
        return self.listing

    def walk(self, sources: list[Source]) -> None:
        """List the folder that these sources share."""
        folder = sources[0].base
        base = self.project.absolute(folder)
        expected = any(source.expected for source in sources)
        exists = self.listing.looked_at[str(base)] = os.path.exists(base)
        if not exists and not expected:  # it may be a link to its author's disk
            return
        if not stays_inside(self.project, self.sources, base):
            self._skip(
                sources[0], folder, "links out of the project; add its target to your own sources"
            )
            return
        prefix = "" if folder == "." else folder + "/"
        real = real_path(base).rstrip("/") + "/"
        closed = {own.removeprefix(real) + "/" for own in own_folders(self.project.root)}
        pending = [("", sources)]
        while pending:
            if self.check_time:
                self.check_time()
            below, readers = pending.pop()
            try:
                if below not in closed:
                    pending += self._list_folder(f"{base}/{below}", prefix, below, readers)
            except OSError as error:
                if isinstance(error, PermissionError) or (expected and not below):
                    store = sources[0].store
                    if not (store and store.was_deleted(base)):
                        self.listing.unreachable.append(prefix + below)
                    self.listing.skipped[(prefix + below).rstrip("/")] = (
                        f"cannot be listed: {error.strerror}"
                    )

    def _list_folder(
        self, folder: str, prefix: str, below: str, readers: list[Source]
    ) -> list[tuple[str, list[Source]]]:
        """Add the files of one folder. Returns its subfolders, with the sources that enter each."""
        if below:
            self.listing.looked_at[folder] = True
        with os.scandir(folder) as listed:
            entries = list(listed)
        is_checkout = below and any(entry.name == ".git" for entry in entries)
        if is_checkout and not is_absolute(prefix):
            return []
        endings = tuple(ending for source in readers for ending in source.endings_in(below))
        subfolders = []
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if entering := [source for source in readers if source.enters(below + entry.name)]:
                    subfolders.append((f"{below}{entry.name}/", entering))
            elif entry.name.lower().endswith(endings) or entry.is_symlink():
                self._visit_file(readers, prefix, below, entry)
        return subfolders

    def look_up(self, source: Source) -> None:
        """Add the files of a source that names them."""
        root = self.project.root
        for path in sorted(source.files):
            folder = os.path.dirname(path)
            if path in self.listing.files:
                continue
            absolute = join_path(root, path)
            if self._is_plain(folder) or stays_inside(self.project, self.sources, root / folder):
                self.add(holder_of(self.sources, path) or source, path, absolute)
            else:
                self.listing.looked_at[absolute] = os.path.exists(absolute)

    def _is_plain(self, folder: str) -> bool:
        """Whether a folder is in the project with no link on the way. Quicker than resolving it."""
        if folder not in self._plain:
            is_link = is_absolute(folder) or os.path.islink(f"{self.project.root}/{folder}")
            self._plain[folder] = not is_link and self._is_plain(os.path.dirname(folder))
        return self._plain[folder]

    def add(self, source: Source, path: str, absolute: str) -> None:
        if path in self.listing.files:
            return
        source = source.owner_of(path)
        if not path.isascii() and any("\ud800" <= char <= "\udfff" for char in path):
            self.listing.skipped[displayable(path)] = "its name is not valid UTF-8"
            return
        is_link = False
        try:
            status = platform.lstat(absolute)
            if is_link := stat.S_ISLNK(status.st_mode):
                status = platform.stat(absolute)
        except OSError as error:
            self.listing.looked_at[absolute] = False
            if is_link or not isinstance(error, FileNotFoundError | NotADirectoryError):
                self._skip(source, path, f"{'broken link: ' if is_link else ''}{error.strerror}")
            return
        self.listing.looked_at[absolute] = True
        if is_link and not stays_inside(self.project, self.sources, Path(absolute)):
            self._skip(source, path, "links to something other than a Markdown file in the project")
        elif is_link and not real_path(absolute).lower().endswith(SUFFIXES):
            # A stranger's link could lead to the user's `.env` or `secrets.txt`.
            self.listing.skipped[path] = "links to a file whose name does not end in .md"
        elif not stat.S_ISREG(status.st_mode):
            self.listing.skipped[path] = "not a regular file"
        else:
            # ctime catches an edit that keeps the size and puts the mtime back.
            stamp = stamp_of(status, source.name)
            self.listing.files[path] = FoundFile(
                source, stamp, status.st_mtime, status.st_ctime, is_link
            )
            self.paths.setdefault((status.st_dev, status.st_ino), []).append(path)
            self.has_hard_links |= status.st_nlink > 1

    def list_each_file_once(self) -> None:
        """Keep the path that goes through no link, or else that of the source with the highest
        precedence.
        """
        files = self.listing.files
        root = self.project.root.as_posix()
        real_folder = cache(real_path)  # a link to a folder may repeat thousands of files

        def real_file(whole: str) -> str:
            folder, name = os.path.split(whole)
            if os.path.islink(whole):
                return real_path(whole)
            return join_path(real_folder(folder), name)

        for paths in self.paths.values():
            if len(paths) == 1:
                continue
            real = {path: real_file(join_path(root, path)) for path in paths}
            plain = [path for path in paths if real[path] == join_path(root, path)]
            kept = min(plain or paths, key=self._precedence)
            for path in set(paths) - {kept}:
                # Some network file systems give several files one inode.
                if real[path] == real[kept] or self.has_hard_links:
                    self.listing.links[path] = kept
                    del files[path]

    def _precedence(self, path: str) -> tuple[int, str]:
        bases = [source.base for source in self.sources]
        return bases.index(self.listing.files[path].source.base), path

    def _visit_file(
        self, sources: list[Source], prefix: str, below: str, entry: os.DirEntry[str]
    ) -> None:
        for source in sources:
            if source.takes(below, entry.name):
                self.add(source, prefix + below + entry.name, entry.path)
                return
        if not entry.is_symlink():
            return
        for source in sources:
            if self._leads_to_unread_folder(source, below, entry):
                reason = "links to a folder, which is not followed; add its target to the sources"
                self._skip(source, displayable(prefix + below + entry.name), reason)

    def _skip(self, source: Source, path: str, reason: str) -> None:
        """Instruction files are often links to shared ones, which is no fault unless the user asked
        for them.
        """
        if source.expected or source.name not in LOADED_BY_AGENTS:
            self.listing.skipped[path] = reason
        else:
            self.listing.shared[path] = reason

    def _leads_to_unread_folder(self, source: Source, below: str, link: os.DirEntry[str]) -> bool:
        """Whether a real folder in the link's place would hold memories, and no source reads them
        where they are.
        """
        target = real_path(link)
        for note in ("note.md", "memory/note.md"):
            if source.accepts(f"{below}{link.name}/{note}") and os.path.isdir(
                os.path.dirname(f"{target}/{note}")
            ):
                return not locate(self.sources, self.project.relative(f"{target}/{note}"))
        return False
